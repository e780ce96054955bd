import type { Type } from 'avsc';
import type { Client } from 'pulsar-client';

export { pulsarSource } from 'onceward/pulsar';
export { debit as book, debit, once } from './shared.js';
export declare const client: Client;
export declare const Order: Type;
