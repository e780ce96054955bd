export { type RabbitSinkOptions, rabbitSink } from './sink.js';
export { type RabbitSourceOptions, rabbitSource } from './source.js';
