import express from 'express';
import { startWith } from './express-app.js';

export { capabilities } from './express-app.js';
export const start = startWith(express);
