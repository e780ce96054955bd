import type { IncomingMessage } from 'node:http';
import type { Express, RequestHandler } from 'express';

export { type Order, once, saveCharge } from './shared.js';
export declare const app: Express;
export declare const authenticate: RequestHandler;
export declare function userIdOf(request: Request | IncomingMessage): string;
