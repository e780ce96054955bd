import type { Digest } from './digest.js';

/** A position on the application's own row. */
export interface Column {
  /** `orders`, or `sales.orders`. Names are quoted, so their case counts. */
  readonly table: string;
  /** The column that identifies the entity. */
  readonly id: string;
  /** The column that holds its version, number or state. */
  readonly name: string;
}

/** What one input asks of its entity's position. Plain data, with integers as decimal text: parked messages keep it. */
export type Rule =
  | { readonly kind: 'version'; readonly number: string }
  /** It follows `previous`. An entity with no position counts as being at `origin`; without one, it may start here. */
  | { readonly kind: 'sequence'; readonly number: string; readonly previous: string; readonly origin: string | null }
  | { readonly kind: 'expect'; readonly number: string }
  | { readonly kind: 'transition'; readonly from: readonly (string | null)[]; readonly to: string };

export interface Gate {
  /** Stands for the entity within its scope, or within its column. */
  readonly id: Digest;
  readonly entity: readonly string[];
  readonly column: Column | undefined;
  readonly rule: Rule;
}

export interface Position {
  value: string | null;
  /** Of the input that set it. A column has none. */
  fingerprint: Digest | null;
  /** The first value that it had. A column has none. */
  first?: string | null | undefined;
}

export type Judgement = 'run' | 'stale' | 'early' | 'conflict';

export function judge(rule: Rule, position: Position, fingerprint: Digest | null): Judgement {
  const { value } = position;
  if (rule.kind === 'transition') return rule.from.includes(value) ? 'run' : value === rule.to ? 'stale' : 'early';
  const number = BigInt(rule.number);
  if (rule.kind === 'expect') return BigInt(value ?? 0) === number ? 'run' : 'conflict';
  const known = value ?? (rule.kind === 'sequence' ? rule.origin : null);
  if (known === null) return 'run';
  // It was overtaken by the message that started its stream here. It has never run, so it must not pass for a repeat.
  if (rule.kind === 'sequence' && rule.origin === null && number < BigInt(position.first ?? 0)) return 'conflict';
  const current = BigInt(known);
  if (number === current && differ(fingerprint, position.fingerprint)) return 'conflict';
  if (number <= current) return 'stale';
  return rule.kind === 'sequence' && current < BigInt(rule.previous) ? 'early' : 'run';
}

/** The position once the input has run. */
export function advanced(rule: Rule): string {
  if (rule.kind === 'transition') return rule.to;
  return rule.kind === 'expect' ? String(BigInt(rule.number) + 1n) : rule.number;
}

/** A missing fingerprint equals any. */
export function differ(one: Digest | null, other: Digest | null): boolean {
  return one !== null && other !== null && one !== other;
}
