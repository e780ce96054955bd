import type { Cases } from '../case.js';
import { calls } from './calls.js';
import { http } from './http.js';
import { messages } from './messages.js';
import { shapes } from './shapes.js';

export const CASES: Cases = { ...shapes, ...calls, ...messages, ...http };
