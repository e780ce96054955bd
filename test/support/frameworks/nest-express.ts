import { ExpressAdapter } from '@nestjs/platform-express';
import compress from 'compression';
import { startWith } from './nest-app.js';
import { newTrace } from './shared.js';

export const capabilities = { errorHandler: true, parserFirst: false, compression: ['outer'] };

export const start = startWith(
  () => new ExpressAdapter(),
  (app, compression) => {
    app.use((_, response, next) => next(void response.set('X-Trace', newTrace())));
    if (compression) app.use(compress({ threshold: 0 }));
  },
);
