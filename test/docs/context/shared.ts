import type { Once, Operation, Source } from 'onceward';
import type { ClientBase, Pool, PoolClient } from 'pg';

// What the pages take for granted. Only README.ts is ever run.

export type Order = { id: string; account: string; cents: number };
export type Receipt = { id: string };

type RequestOptions = { idempotencyKey: string; signal?: AbortSignal };

export interface Provider {
  charge(order: Order, options: RequestOptions): Promise<Receipt>;
  refund(receiptId: string, options: RequestOptions): Promise<void>;
  findByReference(reference: string, options: { signal: AbortSignal }): Promise<Receipt | undefined>;
}

export declare const once: Once<PoolClient, ClientBase>;
export declare const pool: Pool;
export declare const tx: PoolClient;
export declare const source: Source;
export declare const debit: Operation<Order, undefined, ClientBase>;
export declare const order: Order;
export declare const psp: Provider;
export declare const url: string;
export declare function saveCharge(tx: PoolClient, body: unknown): Promise<Receipt>;

declare global {
  namespace Express {
    interface Request {
      user: { id: string };
    }
  }
}
