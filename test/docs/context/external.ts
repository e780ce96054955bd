import type { PoolClient } from 'pg';
import type { Order, Receipt } from './shared.js';

export { type Order, once, order, psp, source } from './shared.js';
export declare const receipt: Receipt;
export declare function markPaid(tx: PoolClient, order: Order, receipt: Receipt): Promise<void>;
