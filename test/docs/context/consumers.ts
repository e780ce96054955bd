export { debit as refund, debit, once, source, url } from './shared.js';
export declare const certificate: Buffer;
export declare const id: string;
