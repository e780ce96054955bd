export { type LambdaHandler, type SqsEvent, sqsHandler } from './lambda.js';
export { type SqsSinkOptions, sqsSink } from './sink.js';
export { type SqsSourceOptions, sqsSource } from './source.js';
