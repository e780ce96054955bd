import { OncewardError } from '../../core/errors.js';
import type { Column, Rule } from '../../core/guard.js';
import type { MaybePromise } from '../../core/in-order.js';
import type { MaybeKey } from '../../core/key.js';
import { checkedName, invalidOption, requireFunction } from '../../core/options.js';
import { STAMP } from '../../core/outbox.js';
import type { Envelope } from '../../core/source.js';

type Pick<Input, Value> = (input: Input, delivery: Envelope) => Value;

/** Producers send integers as all three. */
type Integer = number | bigint | string | undefined;

interface Placed {
  /** Operations with the same scope share their entities' positions. Default: the operation's name. */
  scope?: string | undefined;
  /** Keeps the position on the application's own row instead of in our table. */
  column?: Column | undefined;
}

interface OfEntity<Input> extends Placed {
  entity: Pick<Input, MaybeKey>;
}

export interface PositionGuard<Input> extends OfEntity<Input> {
  /** Whether it tells a repeat by itself, so that its operation needs no key. */
  readonly isKeyOptional: boolean;
  readonly rule: Pick<Input, Rule>;
  readonly index?: undefined;
}

export interface IndexGuard<Input, Tx> {
  readonly isKeyOptional: true;
  readonly index: string;
  readonly same: (input: Input, context: { tx: Tx }) => MaybePromise<boolean>;
}

export type GuardParts<Input, Tx = unknown> = PositionGuard<Input> | IndexGuard<Input, Tx>;

/**
 * Decides, inside the operation's transaction, whether an input runs, is stale, is early or is a conflict.
 * It is a function because only then does TypeScript infer `Input` from the schema before it checks the guard.
 */
export type Guard<Input, Tx = unknown> = () => GuardParts<Input, Tx>;

const LARGEST = 2n ** 63n - 2n;

function integer(what: string, value: unknown): bigint {
  const isInteger =
    typeof value === 'bigint' || Number.isSafeInteger(value) || (typeof value === 'string' && /^\d{1,19}$/.test(value));
  const number = isInteger ? BigInt(value as string) : -1n;
  if (number >= 0n && number <= LARGEST) return number;
  const problem = value === undefined || value === null ? 'is missing' : 'is not a whole number from 0 to 2^63 - 2';
  throw new OncewardError('INVALID_INPUT', `${what} ${problem}.`);
}

function positionGuard<Input>(
  { entity, scope, column }: OfEntity<Input>,
  isKeyOptional: boolean,
  rule: PositionGuard<Input>['rule'],
): Guard<Input> {
  requireFunction('entity', entity);
  if (scope !== undefined) checkedName('scope', scope);
  const checked = column && {
    table: checkedName('column.table', column.table),
    id: checkedName('column.id', column.id),
    name: checkedName('column.name', column.name),
  };
  return () => ({ entity, scope, column: checked, isKeyOptional, rule });
}

/** For snapshots: the newest wins, and an older one is stale. */
export function version<Input>(options: OfEntity<Input> & { version: Pick<Input, Integer> }): Guard<Input> {
  requireFunction('version', options.version);
  return positionGuard(options, true, (input, delivery) => ({
    kind: 'version',
    number: String(integer('The version', options.version(input, delivery))),
  }));
}

/** For deltas: each runs once, in order. One that comes before its predecessor is early. */
export function sequence<Input>(
  options: OfEntity<Input> & { number: Pick<Input, Integer>; first?: number | bigint },
): Guard<Input> {
  requireFunction('number', options.number);
  const origin = String(integer('first', options.first ?? 1) - 1n);
  return positionGuard(options, true, (input, delivery) => {
    const number = integer('The sequence number', options.number(input, delivery));
    return { kind: 'sequence', number: String(number), previous: String(number - 1n), origin };
  });
}

/**
 * Follows the numbers that a onceward producer stamps on its ordered messages. With `'first'` each stream is expected
 * from its first message; with `'next'`, for a late subscriber, from whichever arrives first.
 */
sequence.ofProducer = ({ start, scope }: { start: 'first' | 'next'; scope?: string }): Guard<unknown> => {
  if (start !== 'first' && start !== 'next') throw invalidOption('start', "'first' or 'next'", start);
  const entity = (_: unknown, { headers }: Envelope): MaybeKey => [headers[STAMP.producer], headers[STAMP.stream]];
  return positionGuard({ entity, scope }, true, (_, { headers }) => {
    const number = integer(
      `The header ${STAMP.sequence}, which a message emitted with orderBy has,`,
      headers[STAMP.sequence],
    );
    const previous = String(integer(`The header ${STAMP.previous}`, headers[STAMP.previous] ?? number - 1n));
    return { kind: 'sequence', number: String(number), previous, origin: start === 'first' ? '0' : null };
  });
};

/** Compare and swap: it runs if the entity is at `expected`, and raises that by one. A new entity is at 0. */
export function expectVersion<Input>(options: OfEntity<Input> & { expected: Pick<Input, Integer> }): Guard<Input> {
  requireFunction('expected', options.expected);
  return positionGuard(options, false, (input, delivery) => ({
    kind: 'expect',
    number: String(integer('The expected version', options.expected(input, delivery))),
  }));
}

/** A step of a state machine. In `from`, `null` stands for an entity that has no state yet. */
export function transition<Input>(
  options: OfEntity<Input> & { from: readonly (string | null)[]; to: string } & (
      | { scope: string }
      | { column: Column }
    ),
): Guard<Input> {
  const { from, to, scope, column } = options;
  if (!scope && !column)
    throw invalidOption("A transition's scope or column", 'set, for its operations to share a state', scope);
  if (!Array.isArray(from) || from.length === 0) throw invalidOption('from', 'an array of states', from);
  const states = from.map((state) => (state === null ? null : checkedName('A state', state)));
  const rule: Rule = { kind: 'transition', from: states, to: checkedName('to', to) };
  return positionGuard(options, false, () => rule);
}

/** Takes a violation of the application's own unique index for a repeat if `same` agrees, and else for a conflict. */
export function uniqueIndex<Input, Tx>(
  name: string,
  { same }: { same: IndexGuard<Input, Tx>['same'] },
): Guard<Input, Tx> {
  requireFunction('same', same);
  const index = checkedName("An index's name", name);
  return () => ({ isKeyOptional: true, index, same });
}
