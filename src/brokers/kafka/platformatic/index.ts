export { type KafkaSinkOptions, kafkaSink } from './sink.js';
export { type KafkaSourceOptions, kafkaSource } from './source.js';
