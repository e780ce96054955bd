export { type NatsSinkOptions, natsSink } from './sink.js';
export { type NatsSourceOptions, natsSource } from './source.js';
