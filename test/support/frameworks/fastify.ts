import compress from '@fastify/compress';
import Fastify from 'fastify';
import { idempotency } from 'onceward/fastify';
import { newTrace, streamOf } from './shared.js';

export const capabilities = { errorHandler: true, parserFirst: false, compression: ['inner'] };

export async function start({ once, options, handle, compression }) {
  const app = Fastify({ forceCloseConnections: true, bodyLimit: 20_000_000 });
  app.addHook('onRequest', async (_, reply) => void reply.header('X-Trace', newTrace()));
  app.addContentTypeParser('*', (_request, _payload, done) => done(null));
  app.setErrorHandler((error, _, reply) =>
    error.answerWith ? reply.code(error.answerWith).send('oops') : reply.send(error),
  );
  if (compression) await app.register(compress, { threshold: 0 });
  await app.register(idempotency(once, options));
  app.all('/*', async (request, reply) => {
    const {
      status = 200,
      headers = {},
      json,
      text,
      bytes,
      chunks,
      redirect,
    } = await handle(request.idempotency, { path: request.url, body: request.body });
    reply.code(status).headers(headers);
    if (redirect) return reply.redirect(redirect, 303);
    if (chunks) return reply.type('text/plain').send(streamOf(chunks));
    return json ?? text ?? bytes;
  });
  return { url: await app.listen({ host: '127.0.0.1', port: 0 }), close: () => app.close() };
}
