export { createOnce } from 'onceward';
export { type Order, once, url } from './shared.js';
