export { createOnce } from 'onceward';
export { url } from './shared.js';
