import type { Express, Request } from 'express';

export { default as express } from 'express';
export { once } from './shared.js';
export declare const app: Express;
export declare function isOperator(request: Request): boolean;
