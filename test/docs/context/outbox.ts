export { type Order, once, order, tx, url } from './shared.js';
export declare const webhookUrl: string;
export declare const id: string;
