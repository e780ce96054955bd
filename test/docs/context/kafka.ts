export { debit as project, debit, once, source } from './shared.js';
