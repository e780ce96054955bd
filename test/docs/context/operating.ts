export { once } from './shared.js';
