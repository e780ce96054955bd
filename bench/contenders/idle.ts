import type { ContenderFactory } from '../contender.js';

/** Does nothing with a message, so behind a broker it shows what the client's loop can deliver. */
export const start: ContenderFactory = async () => ({ call: async () => {}, close: async () => {} });
