export { idempotency } from './node/listener.js';
export { type OpenApiFragment, type OpenApiOptions, openApiFragment } from './openapi.js';
export type { AtomicContext, ExternalContext, IdempotencyContext, IdempotencyOptions, Register } from './options.js';
export type { KeptResponse } from './reply.js';
export { idempotentHandler } from './web-handler.js';
