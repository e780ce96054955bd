export { type PulsarSinkOptions, pulsarSink } from './sink.js';
export { type PulsarSourceOptions, pulsarSource } from './source.js';
