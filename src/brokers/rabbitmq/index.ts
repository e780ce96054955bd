export { type RabbitSourceOptions, rabbitSource } from './source.js';
