import type { Random } from '../src/testing/random.js';

export const SHOPPERS = 2000;

/** How a charge in doubt is settled. The provider gives each only the help that its policy relies on. */
export const POLICIES = ['retry', 'ask', 'hold'] as const;
export type Policy = (typeof POLICIES)[number];

export interface Order {
  readonly id: number;
  readonly shopper: number;
  readonly cents: number;
  /** The shop turns it down, after all its writes. */
  readonly isDeclined: boolean;
  /** Set if it is paid by card. */
  readonly card: Policy | undefined;
}

/** These shoppers' bookings have no key: the producer's numbers keep them single, and in order. */
export const isSequenced = (shopper: number): boolean => shopper % 2 === 1;

export function newOrder(id: number, random: Random): Order {
  return {
    id,
    shopper: random.below(SHOPPERS),
    cents: 1 + random.below(10_000),
    isDeclined: random.oneIn(50),
    card: random.oneIn(3) ? random.pick(POLICIES) : undefined,
  };
}
