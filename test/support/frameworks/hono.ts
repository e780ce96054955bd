import { Readable } from 'node:stream';
import { createAdaptorServer } from '@hono/node-server';
import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { idempotency } from 'onceward/hono';
import { listen, newTrace, streamOf } from './shared.js';

export const capabilities = { errorHandler: true, parserFirst: true, compression: ['outer', 'inner'] };

export function start({ once, options, handle, isParserFirst, compression }) {
  const app = new Hono();
  const parse = (c) => (c.req.header('content-type')?.includes('json') ? c.req.json() : undefined);
  app.use(async (c, next) => {
    c.header('X-Trace', newTrace());
    if (isParserFirst) await parse(c);
    await next();
  });
  if (compression === 'outer') app.use(compress({ threshold: 0 }));
  app.use(idempotency(once, options));
  if (compression === 'inner') app.use(compress({ threshold: 0 }));
  app.all('*', async (c) => {
    const {
      status = 200,
      headers = {},
      json,
      text,
      bytes,
      chunks,
      redirect,
    } = await handle(c.var.idempotency, { path: c.req.path, body: await parse(c) });
    if (redirect) return c.redirect(redirect, 303);
    if (json) return c.json(json, status, headers);
    if (chunks) return c.body(Readable.toWeb(streamOf(chunks)), status, { 'Content-Type': 'text/plain', ...headers });
    return text ? c.text(text, status, headers) : c.body(bytes ?? null, status, headers);
  });
  app.onError((error, c) => c.text('oops', error.answerWith ?? error.status ?? 500));
  return listen(createAdaptorServer(app));
}
