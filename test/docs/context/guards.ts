import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { HandlerContext } from 'onceward';
import type { PoolClient } from 'pg';

type Event = { id: string; rev: number };

export { sequence, uniqueIndex } from 'onceward';
export { once } from './shared.js';
export declare const PaymentSchema: StandardSchemaV1<{ id: string; cents: number }>;
export declare const EventSchema: StandardSchemaV1<Event>;
export declare function handle(event: Event, context: HandlerContext<PoolClient>): Promise<void>;
