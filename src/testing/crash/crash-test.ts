import { randomInt } from 'node:crypto';
import { invalidOption, requireFunction } from '../../core/options.js';
import type { Envelope } from '../../core/source.js';
import { requireFields } from '../../operations/definition.js';
import type { Operation } from '../../operations/dispatcher.js';
import { BLUEPRINT, type Blueprint } from '../../operations/registry.js';
import { Random } from '../random.js';
import { CrashTestFailure } from './failure.js';
import { Footprints } from './footprints.js';
import { oneByOne, randomSchedule, type Schedule, simplerThan, withEachDeath, withoutDeaths } from './schedules.js';
import { type Aftermath, type Stage, Trial } from './trial.js';

export interface CrashTestOptions<Input, Value> {
  /** A handful, in the order in which they were sent. */
  inputs: readonly Input[];
  /** Puts your tables and fakes back to their start. It runs before each schedule. */
  reset: () => unknown;
  /** Throws, or returns false, unless each input has had its effect once. It runs after each schedule. */
  check: (aftermath: Aftermath<Value>) => unknown;
  /** What a producer sent beside each input, for a `key` or a guard that reads it. Default: an id of its own. */
  delivery?: ((input: Input, place: number) => Partial<Envelope>) | undefined;
  /** Decides the random schedules. Default: a new one each time. */
  seed?: number | undefined;
  /** How many of them follow the systematic ones. Default: 20. */
  randomSchedules?: number | undefined;
}

export interface CrashTestReport {
  seed: number;
  schedules: number;
  /** The boundaries at which a process died. */
  boundaries: string[];
}

/** Each input is in each schedule, and adds schedules of its own. */
const MOST_INPUTS = 32;
const DEEPEST_CALL = 3;

/**
 * Delivers the inputs repeated, concurrently and reordered, and has the process die at every boundary. Rejects with a
 * `CrashTestFailure` if `check` fails after any of that. It forgets the inputs' keys, so it is for a test's database.
 */
export async function crashTest<Input, Value>(
  operation: Operation<Input, Value, never, unknown>,
  options: CrashTestOptions<NoInfer<Input>, NoInfer<Value>>,
): Promise<CrashTestReport> {
  const stage = toStage(operation, options as CrashTestOptions<unknown, unknown>);
  const { seed = randomInt(2 ** 31), randomSchedules = 20 } = options;
  for (const [name, value] of Object.entries({ seed, randomSchedules })) {
    if (!Number.isSafeInteger(value) || value < 0) throw invalidOption(name, 'a whole number', value);
  }
  const { blueprint, footprints } = stage;
  const report: CrashTestReport = { seed, schedules: 0, boundaries: [] };

  /** Returns how many boundaries each step has met. */
  async function pass(schedule: Schedule): Promise<number[]> {
    const trial = await new Trial(stage, schedule).run();
    if (trial.flaw) throw new CrashTestFailure(stage, await shortest(stage, trial), seed);
    report.schedules++;
    report.boundaries = [...new Set([...report.boundaries, ...trial.played.flatMap(({ death }) => death ?? [])])];
    return trial.played.map(({ boundaries }) => boundaries);
  }

  await footprints.begin();
  blueprint.watchers.add(footprints.note);
  try {
    // These find the keys that an earlier test may have left. A replayed handler hides those of its own calls.
    for (let depth = 0; depth < DEEPEST_CALL; depth++) await new Trial({ ...stage, check() {} }, []).run();
    const inputs = [...stage.deliveries.keys()];
    const boundaries = await pass(oneByOne(inputs));
    for (const schedule of withoutDeaths(inputs)) await pass(schedule);
    for (const schedule of withEachDeath(oneByOne(inputs), boundaries)) await pass(schedule);
    if ('mode' in blueprint.spec && blueprint.spec.mode !== 'single') {
      for (const schedule of withEachDeath([{ inputs }], await pass([{ inputs }]))) await pass(schedule);
    }
    const random = new Random(seed);
    for (let left = randomSchedules; left > 0; left--)
      await pass(randomSchedule(inputs, Math.max(...boundaries), random));
    return report;
  } finally {
    blueprint.watchers.delete(footprints.note);
    await footprints.erase();
  }
}

function toStage(operation: object, options: CrashTestOptions<unknown, unknown>): Stage {
  const blueprint = (operation as { [BLUEPRINT]?: Blueprint } | undefined)?.[BLUEPRINT];
  if (!blueprint) throw invalidOption('The first argument', 'what once.atomic, external or saga returned', operation);
  requireFields('crashTest', options, ['inputs', 'reset', 'check', 'delivery', 'seed', 'randomSchedules']);
  const { inputs, reset, check, delivery = () => ({}) } = options;
  if (!Array.isArray(inputs) || inputs.length === 0 || inputs.length > MOST_INPUTS) {
    throw invalidOption('inputs', `an array of 1 to ${MOST_INPUTS}`, inputs);
  }
  for (const [name, given] of Object.entries({ reset, check, delivery })) requireFunction(name, given);
  return {
    blueprint,
    reset,
    check,
    footprints: new Footprints(blueprint.store, blueprint.spec.application),
    deliveries: inputs.map((input, place) => ({
      input,
      envelope: { id: `input-${place}`, headers: {}, ...delivery(input, place) },
    })),
  };
}

/** Nothing can be taken from the schedule that is returned without its flaw going too. */
async function shortest(stage: Stage, failed: Trial): Promise<Trial> {
  for (const schedule of simplerThan(failed.schedule)) {
    const trial = await new Trial(stage, schedule).run();
    if (trial.flaw) return shortest(stage, trial);
  }
  return failed;
}
