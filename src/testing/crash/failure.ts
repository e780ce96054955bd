import { inspect } from 'node:util';
import { messageOf } from '../../core/errors.js';
import type { Flaw, Played, Stage, Trial } from './trial.js';

const show = (value: unknown): string => inspect(value, { breakLength: Infinity, maxStringLength: 200, depth: 4 });

/** A schedule under which the operation does the wrong thing. `cause` is what `check` or the handler threw. */
export class CrashTestFailure extends Error {
  override readonly name = 'CrashTestFailure';
  /** Pass it as `seed` to get the same schedules again. */
  readonly seed: number;
  /** The shortest that was found, a line for each step. Without steps it fails under no fault at all. */
  readonly schedule: readonly string[];

  constructor({ blueprint, deliveries }: Stage, trial: Trial, seed: number) {
    const flaw = trial.flaw as Flaw;
    const steps = trial.played.filter(({ inputs }) => inputs.length > 0);
    const schedule = steps.map(describeStep);
    const rest = trial.redelivered.flatMap(({ inputs, fates }) =>
      inputs.map((input) => `${input} (${fates[0]?.status})`),
    );
    const lines = [
      `'${blueprint.spec.name}' fails its crash test, with seed ${seed}. The shortest schedule that shows it:`,
      ...[
        ...schedule,
        ...(rest.length > 0 ? [`What is not acknowledged comes one by one: ${rest.join(', ')}.`] : []),
      ].map((line, index) => `  ${index + 1}. ${line}`),
      ...describeFlaw(trial, steps, blueprint.plan !== undefined),
      ...deliveries.map(({ input }, place) => `Input ${place}: ${show(input)}`),
    ];
    super(lines.join('\n'), 'error' in flaw ? { cause: flaw.error } : undefined);
    this.seed = seed;
    this.schedule = schedule;
  }
}

function describeStep({ inputs, isApart, fates, death }: Played): string {
  const isSingle = inputs.length === 1;
  const arrival = isSingle
    ? `Input ${inputs[0]} is delivered`
    : `Inputs ${inputs.join(', ')} are delivered at once, to ${isApart ? 'a process each' : 'one process'}`;
  if (death) return `${arrival}, and the ${isApart && !isSingle ? 'first ' : ''}process dies ${death}.`;
  return `${arrival}: ${fates.map(({ status }) => status).join(', ')}.`;
}

function describeFlaw(trial: Trial, steps: readonly Played[], hasCalls: boolean): string[] {
  const flaw = trial.flaw as Flaw;
  if (flaw.kind === 'no-outcome') return [`Input ${flaw.input} never gets an outcome: ${messageOf(flaw.error)}`];
  if (flaw.kind === 'check') return [`Then check fails: ${messageOf(flaw.error)}`, likelyCause(trial, steps, hasCalls)];
  return [
    `Input ${flaw.input} has the key ${show(flaw.keys[0])}, and when it comes later ${show(flaw.keys[1])}, so each copy runs.`,
    'Make the key from the input alone, not from the time or a random number.',
  ];
}

function likelyCause({ redelivered }: Trial, steps: readonly Played[], hasCalls: boolean): string {
  if (steps.length === 0 && redelivered.at(-1)?.fates[0]?.status === 'early') {
    return 'An input stays early. Guard positions are removed before each schedule, so make the starting state in `reset`.';
  }
  if (steps.length === 0) return 'That takes no fault, so look at `reset`, `check` and the key first.';
  if (steps.some(({ death }) => death)) {
    return hasCalls
      ? 'A call in doubt is made again only as `whenUnknown` says. Does the other system get `idempotencyKey`? Do the writes go through `tx`?'
      : 'An effect outlives the rollback. Write through `tx` only, and leave mails and other calls to `emit` or `once.external`.';
  }
  const delivered = steps.flatMap(({ inputs }) => inputs);
  if (new Set(delivered).size < delivered.length)
    return 'An input has come twice. Its last outcome is then `replayed` or `stale`.';
  return steps.some(({ inputs }) => inputs.length > 1)
    ? 'Handlers that run at once get in each other’s way. Lock what you read, or use `orderBy`.'
    : 'The result depends on the order of the inputs. Use `orderBy` or a guard.';
}
