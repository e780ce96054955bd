import { pipeline } from 'node:stream/promises';
import compress from 'compression';
import { idempotency } from 'onceward/express';
import { listen, newTrace, streamOf } from './shared.js';

export const capabilities = { errorHandler: true, parserFirst: true, compression: ['outer', 'inner'] };

export const startWith =
  (express) =>
  ({ once, options, handle, isParserFirst, compression }) => {
    const app = express().set('env', 'test');
    const parsers = [express.json({ limit: '20mb' })];
    app.use((_, response, next) => next(void response.set('X-Trace', newTrace())));
    if (compression === 'outer') app.use(compress({ threshold: 0 }));
    if (isParserFirst) app.use(parsers);
    app.use(idempotency(once, options));
    if (!isParserFirst) app.use(parsers);
    if (compression === 'inner') app.use(compress({ threshold: 0 }));

    async function respond(request, response) {
      const {
        status = 200,
        headers = {},
        json,
        text,
        bytes,
        chunks,
        redirect,
      } = await handle(request.idempotency, { path: request.originalUrl, body: request.body });
      response.status(status).set(headers);
      if (redirect) response.redirect(303, redirect);
      else if (json) response.json(json);
      else if (chunks) await pipeline(streamOf(chunks), response.type('text'));
      else response.send(text ?? bytes);
    }
    app.use((request, response, next) => respond(request, response).catch(next));
    app.use((error, _, response, next) =>
      error.answerWith ? response.status(error.answerWith).send('oops') : next(error),
    );
    return listen(app);
  };
