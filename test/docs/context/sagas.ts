import type { PoolClient } from 'pg';
import type { Order } from './shared.js';

export { type Order, once, order, psp } from './shared.js';
export declare function reserve(tx: PoolClient, order: Order): Promise<void>;
export declare function release(tx: PoolClient, order: Order): Promise<void>;
export declare function ship(tx: PoolClient, order: Order, receiptId: string): Promise<void>;
