import type { Hono } from 'hono';

export { once, saveCharge } from './shared.js';
export declare const app: Hono<{ Variables: { user: { id: string } } }>;
