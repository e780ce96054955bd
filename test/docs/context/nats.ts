export { debit, once } from './shared.js';
export declare const servers: string;
