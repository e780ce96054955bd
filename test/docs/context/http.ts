import type { Express, RequestHandler } from 'express';

export { default as express } from 'express';
export { idempotency } from 'onceward/express';
export { once } from './shared.js';
export declare const app: Express;
export declare const verifySignature: RequestHandler;
export declare const handle: RequestHandler;
export declare const body: string;
export declare const signal: AbortSignal;
export declare const spec: { components: Record<string, object>; paths: Record<string, { post?: object }> };
