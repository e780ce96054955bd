export { type KafkajsSinkOptions, kafkajsSink } from './sink.js';
export { type KafkajsSourceOptions, kafkajsSource } from './source.js';
