import { pause } from '../../core/backoff.js';
import { joinParts } from '../../core/digest.js';
import { OncewardError } from '../../core/errors.js';
import type { MaybePromise } from '../../core/in-order.js';
import type { Outcome } from '../../core/outcome.js';
import type { Envelope } from '../../core/source.js';
import type { Chain } from '../../operations/call.js';
import { type Identified, identify } from '../../operations/identify.js';
import type { Blueprint } from '../../operations/registry.js';
import { withClockAhead } from './clock.js';
import type { EmittedMessage, Footprints } from './footprints.js';
import type { Schedule, Step } from './schedules.js';
import { type Fate, SimulatedProcess } from './simulated-process.js';

/** What `check` gets. */
export interface Aftermath<Value = unknown> {
  /** For each input, the last outcome that was given. One that is `held` waits behind an unknown outcome. */
  readonly outcomes: (Outcome<Value> | { status: 'held' })[];
  /** The outgoing messages that were committed, in their order. */
  readonly messages: EmittedMessage[];
}

export interface Stage {
  readonly blueprint: Blueprint;
  readonly deliveries: readonly { input: unknown; envelope: Envelope }[];
  readonly footprints: Footprints;
  reset(): unknown;
  check(aftermath: Aftermath): unknown;
}

/** A step as it went. */
export interface Played extends Step {
  readonly fates: readonly Fate[];
  readonly death: string | undefined;
  /** How many the first process met. */
  readonly boundaries: number;
}

export type Flaw =
  | { kind: 'check'; error: unknown }
  | { kind: 'key'; input: number; keys: (readonly string[])[] }
  | { kind: 'no-outcome'; input: number; error: unknown };

/** Every field of a date differs after it, so that a key made from any of them does. */
const MUCH_LATER_MS = Date.UTC(1971, 1, 2, 1, 1, 1, 1);
const FRUITLESS_ROUNDS = 3;
/** A copy never gets as far as its handler, so the others do not wait long for it. */
const GATHERING_MS = 20;

/** A consumer would bring it again. */
const comesAgain = (fate: Fate | undefined): boolean =>
  !fate || ['unacknowledged', 'failed', 'busy', 'early'].includes(fate.status) || ('held' in fate && !fate.held);

/** One run of a schedule, from `reset` to `check`. */
export class Trial {
  readonly schedule: Schedule;
  readonly played: Played[] = [];
  /** The deliveries after the schedule's own. */
  readonly redelivered: Played[] = [];
  flaw: Flaw | undefined;
  readonly #stage: Stage;
  readonly #fates: (Fate | undefined)[];
  /** As each input was first identified. */
  readonly #subjects: Identified[] = [];

  constructor(stage: Stage, schedule: Schedule) {
    this.#stage = stage;
    this.schedule = schedule;
    this.#fates = stage.deliveries.map(() => undefined);
  }

  async run(): Promise<this> {
    const { footprints, deliveries, reset, check } = this.#stage;
    await footprints.erase();
    await reset();
    await footprints.takeMessages();
    for (const input of deliveries.keys()) this.#subjects.push(await this.#identify(input));
    for (const step of this.schedule) this.played.push(await this.#play(step));
    await this.#redeliver();
    const outcomes = this.#fates.map((fate, input) => (this.#isHeld(input) ? { status: 'held' } : fate));
    const aftermath = { outcomes: outcomes as Aftermath['outcomes'], messages: await footprints.takeMessages() };
    try {
      if (!this.flaw && (await check(aftermath)) === false) throw new Error('It returned false.');
    } catch (error) {
      this.flaw = { kind: 'check', error };
    }
    return this;
  }

  async #redeliver(): Promise<void> {
    const open = (): number[] => [...this.#fates.keys()].filter((input) => comesAgain(this.#fates[input]));
    for (let fruitless = 0; fruitless < FRUITLESS_ROUNDS; ) {
      const inputs = open();
      if (inputs.length === 0) return;
      for (const input of inputs) this.redelivered.push(await this.#play({ inputs: [input] }));
      fruitless = open().length < inputs.length ? 0 : fruitless + 1;
    }
    // One that stays early, unknown or held is parked, which is for `check` to judge.
    for (const [input, fate] of this.#fates.entries()) {
      if (fate?.status === 'early' || fate?.status === 'unknown' || !comesAgain(fate) || this.#isHeld(input)) continue;
      this.flaw ??= { kind: 'no-outcome', input, error: fate?.status === 'failed' ? fate.error : fate?.status };
    }
  }

  async #play(step: Step): Promise<Played> {
    const inputs: number[] = [];
    for (const input of step.inputs) if (this.#isDue(input, step.isApart ? [] : inputs)) inputs.push(input);
    const subjects: Identified[] = [];
    for (const input of inputs) subjects.push(await this.#arrive(input));

    const shares = step.isApart ? subjects.map((subject) => [subject]) : [subjects];
    const gather = shares.length > 1 ? gathering(shares.length) : undefined;
    const processes = shares.map(
      (_, index) => new SimulatedProcess(this.#stage.blueprint, index === 0 ? step.diesAt : undefined, gather),
    );
    const fates = (await Promise.all(processes.map((each, index) => each.run(chained(shares[index] ?? []))))).flat();
    for (const [index, input] of inputs.entries()) {
      if (comesAgain(this.#fates[input]) || !comesAgain(fates[index])) this.#fates[input] = fates[index];
    }
    const lifeline = processes[0]?.lifeline;
    return { ...step, inputs, fates, death: lifeline?.death, boundaries: lifeline?.passed ?? 0 };
  }

  /** A consumer holds back what follows a failure or an unknown outcome. */
  #isDue(input: number, ahead: readonly number[]): boolean {
    const lane = laneOf(this.#subjects[input] as Identified);
    const hasPassed = (fate: Fate | undefined): boolean => !comesAgain(fate) && fate?.status !== 'unknown';
    return this.#subjects
      .slice(0, lane === undefined ? 0 : input)
      .every((earlier, place) => laneOf(earlier) !== lane || ahead.includes(place) || hasPassed(this.#fates[place]));
  }

  #isHeld(input: number): boolean {
    return comesAgain(this.#fates[input]) && !this.#isDue(input, []);
  }

  async #identify(place: number, clockAheadMs = 0): Promise<Identified> {
    const { blueprint, deliveries } = this.#stage;
    const { input, envelope } = deliveries[place] as Stage['deliveries'][number];
    const read = (): MaybePromise<Identified> => identify(blueprint.spec, input, envelope);
    try {
      return await (clockAheadMs > 0 ? withClockAhead(clockAheadMs, read) : read());
    } catch (error) {
      throw error instanceof OncewardError
        ? new OncewardError(error.code, `Input ${place}: ${error.message}`, error)
        : error;
    }
  }

  /** A copy comes much later, where that gives it another key. */
  async #arrive(input: number): Promise<Identified> {
    const first = this.#subjects[input] as Identified;
    let subject = await this.#identify(input);
    if (this.#fates[input] && (subject.isRecorded || subject.gate)) {
      // A schema may rightly refuse it by then.
      const later = await this.#identify(input, MUCH_LATER_MS).catch(() => subject);
      if (later.id !== first.id) {
        subject = later;
        this.flaw ??= { kind: 'key', input, keys: [first.key, later.key] };
      }
    }
    this.#stage.footprints.note(this.#stage.blueprint.spec, subject);
    return subject;
  }
}

/** Brokers and consumers keep the order of one `orderBy` value. A guard that can mend it has to show that it does. */
function laneOf({ orderBy, gate }: Identified): string | undefined {
  return orderBy && (!gate || gate.rule.kind === 'expect') ? joinParts(orderBy) : undefined;
}

function chained(subjects: readonly Identified[]): { subject: Identified; chain: Chain }[] {
  const chains = new Map<string, Chain>();
  return subjects.map((subject) => {
    const lane = laneOf(subject) ?? subject.id;
    const chain = chains.get(lane) ?? { isBroken: false };
    chains.set(lane, chain);
    return { subject, chain };
  });
}

/** Handlers that start in the same tick all read before any of them writes. */
function gathering(count: number): () => Promise<void> {
  const complete = new AbortController();
  let arrived = 0;
  return () => {
    if (++arrived === count) complete.abort();
    return pause(GATHERING_MS, complete.signal).then(() => complete.abort());
  };
}
