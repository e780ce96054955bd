import type { Random } from '../random.js';

/** Deliveries that arrive at one moment. */
export interface Step {
  /** Places in the list of inputs. */
  readonly inputs: readonly number[];
  /** Each goes to a process of its own. */
  readonly isApart?: boolean;
  /** The first process dies at the boundary with this number, if it comes that far. */
  readonly diesAt?: number | undefined;
}

/** After its steps, whatever has not been acknowledged is delivered one by one, without faults. */
export type Schedule = readonly Step[];

export const oneByOne = (inputs: readonly number[]): Schedule => inputs.map((input) => ({ inputs: [input] }));

/** Repeats, another order and concurrency, the simplest first. */
export function* withoutDeaths(inputs: readonly number[]): Generator<Schedule> {
  yield oneByOne([...inputs, ...inputs]);
  yield oneByOne(inputs.toReversed());
  for (const isApart of [false, true]) {
    yield inputs.map((input) => ({ inputs: [input, input], isApart }));
    yield [{ inputs, isApart }];
  }
}

/** The schedule once for each boundary, given how many of them each step has met. */
export function* withEachDeath(schedule: Schedule, boundaries: readonly number[]): Generator<Schedule> {
  for (const [index, step] of schedule.entries()) {
    for (let diesAt = 0; diesAt < (boundaries[index] ?? 0); diesAt++) yield schedule.with(index, { ...step, diesAt });
  }
}

export function randomSchedule(inputs: readonly number[], mostBoundaries: number, random: Random): Schedule {
  return Array.from({ length: 2 * inputs.length + random.below(3) }, () => ({
    inputs: Array.from({ length: 1 + random.below(3) }, () => random.pick(inputs)),
    isApart: random.oneIn(2),
    diesAt: random.oneIn(2) ? random.below(mostBoundaries) : undefined,
  }));
}

/** Each has one step, one delivery or one death less. */
export function* simplerThan(schedule: Schedule): Generator<Schedule> {
  for (const index of schedule.keys()) yield schedule.toSpliced(index, 1);
  for (const [index, step] of schedule.entries()) {
    for (const place of step.inputs.length > 1 ? step.inputs.keys() : []) {
      yield schedule.with(index, { ...step, inputs: step.inputs.toSpliced(place, 1) });
    }
    if (step.diesAt !== undefined) yield schedule.with(index, { ...step, diesAt: undefined });
  }
}
