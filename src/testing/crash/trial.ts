import { pause } from '../../core/backoff.js';
import { joinParts } from '../../core/digest.js';
import type { Outcome } from '../../core/outcome.js';
import type { Envelope } from '../../core/source.js';
import { type Identified, identify } from '../../operations/identify.js';
import type { Blueprint } from '../../operations/registry.js';
import { withClockAhead } from './clock.js';
import type { EmittedMessage, Footprints } from './footprints.js';
import type { Schedule, Step } from './schedules.js';
import { type Fate, SimulatedProcess } from './simulated-process.js';

/** What `check` gets. */
export interface Aftermath<Value = unknown> {
  /** For each input, the last outcome that was given. */
  readonly outcomes: Outcome<Value>[];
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

/** Between steps. Every field of a date differs after it, so that a key made from any of them does. */
const STEP_MS = Date.UTC(1971, 1, 2, 1, 1, 1, 1);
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
  #clockAheadMs = 0;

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
    const aftermath = { outcomes: this.#fates as Outcome<unknown>[], messages: await footprints.takeMessages() };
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
    // One that stays early or unknown is parked, which is for `check` to judge.
    for (const [input, fate] of this.#fates.entries()) {
      if (fate?.status === 'early' || fate?.status === 'unknown' || !comesAgain(fate)) continue;
      this.flaw ??= { kind: 'no-outcome', input, error: fate?.status === 'failed' ? fate.error : fate?.status };
    }
  }

  async #play(step: Step): Promise<Played> {
    this.#clockAheadMs += STEP_MS;
    const inputs: number[] = [];
    for (const input of step.inputs) if (this.#isDue(input, step.isApart ? [] : inputs)) inputs.push(input);
    const subjects: Identified[] = [];
    for (const input of inputs) subjects.push(await this.#identify(input));

    const shares = step.isApart ? subjects.map((subject) => [subject]) : [subjects];
    const gather = shares.length > 1 ? gathering(shares.length) : undefined;
    const processes = shares.map(
      (_, index) => new SimulatedProcess(this.#stage.blueprint, index === 0 ? step.diesAt : undefined, gather),
    );
    const fates = (await Promise.all(processes.map((each, index) => each.run(shares[index] ?? [])))).flat();
    for (const [index, input] of inputs.entries()) {
      if (comesAgain(this.#fates[input]) || !comesAgain(fates[index])) this.#fates[input] = fates[index];
    }
    const lifeline = processes[0]?.lifeline;
    return { ...step, inputs, fates, death: lifeline?.death, boundaries: lifeline?.passed ?? 0 };
  }

  /** Brokers and consumers keep the order of one `orderBy` value. A guard that can mend it has to show that it does. */
  #isDue(input: number, ahead: readonly number[]): boolean {
    const laneOf = ({ orderBy, gate }: Identified): string | undefined =>
      orderBy && (!gate || gate.rule.kind === 'expect') ? joinParts(orderBy) : undefined;
    const lane = laneOf(this.#subjects[input] as Identified);
    return this.#subjects
      .slice(0, lane === undefined ? 0 : input)
      .every((earlier, place) => laneOf(earlier) !== lane || ahead.includes(place) || !comesAgain(this.#fates[place]));
  }

  async #identify(place: number): Promise<Identified> {
    const { blueprint, deliveries, footprints } = this.#stage;
    const { spec } = blueprint;
    const { input, envelope } = deliveries[place] as Stage['deliveries'][number];
    const { key } = spec.definition;
    const later: typeof key = key && ((...args) => withClockAhead(this.#clockAheadMs, () => key(...args)));
    const subject = await identify(
      { ...spec, definition: { ...spec.definition, ...(later && { key: later }) } },
      input,
      envelope,
    );
    footprints.note(spec, subject);
    const first = this.#subjects[place];
    if (first && subject.isRecorded && first.id !== subject.id) {
      this.flaw ??= { kind: 'key', input: place, keys: [first.key, subject.key] };
    }
    return subject;
  }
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
