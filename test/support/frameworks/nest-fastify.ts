import compress from '@fastify/compress';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { startWith } from './nest-app.js';
import { newTrace } from './shared.js';

export const capabilities = { errorHandler: true, parserFirst: false, compression: ['inner'] };

export const start = startWith(
  () => new FastifyAdapter({ forceCloseConnections: true }),
  async (app, compression) => {
    const fastify = app.getHttpAdapter().getInstance();
    fastify.addHook('onRequest', async (_, reply) => void reply.header('X-Trace', newTrace()));
    fastify.addContentTypeParser('*', (_request, _payload, done) => done(null));
    if (compression) await app.register(compress, { threshold: 0 });
  },
);
