import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { HandlerContext } from 'onceward';
import type { PoolClient } from 'pg';

export { once, tx } from './shared.js';
export type Debit = { tenant: string; orderId: string; account: string; cents: number };
export declare const DebitSchema: StandardSchemaV1<Debit>;
export declare const message: Debit;
export declare function key(message: Debit): string;
export declare function orderBy(message: Debit): string;
export declare function handle(message: Debit, context: HandlerContext<PoolClient>): Promise<void>;
export declare class Money {
  readonly cents: number;
  constructor(cents: number);
}
