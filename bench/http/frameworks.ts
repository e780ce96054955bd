import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Once } from 'onceward';
import type { IdempotencyContext, IdempotencyOptions } from 'onceward/http';
import type { Message } from '../workload.js';

export interface Route {
  /** Without it the route protects itself. */
  guard: { once: Once<unknown>; options: IdempotencyOptions<unknown> } | undefined;
  handle(message: Message, context: IdempotencyContext): Promise<unknown>;
}

function readJson(request: IncomingMessage): Promise<Message> {
  return new Promise((resolve) => {
    let text = '';
    request.on('data', (chunk) => {
      text += chunk;
    });
    request.on('end', () => resolve(JSON.parse(text)));
  });
}

/** The same route, `POST /charges`, in each framework. Each loads only its own. */
export const FRAMEWORKS = {
  async node({ guard, handle }: Route): Promise<Server> {
    const { idempotency } = await import('onceward/http');
    async function route(request: IncomingMessage, response: ServerResponse, context?: unknown): Promise<void> {
      const answer = JSON.stringify(await handle(await readJson(request), context as IdempotencyContext));
      response.statusCode = 201;
      response.setHeader('Content-Type', 'application/json').end(answer);
    }
    return createServer(guard ? idempotency(guard.once, guard.options, route) : route);
  },

  async express({ guard, handle }: Route): Promise<Server> {
    const [{ default: express }, { idempotency }] = await Promise.all([import('express'), import('onceward/express')]);
    const app = express().use(express.json({ limit: '1mb' }));
    if (guard) app.use(idempotency(guard.once, guard.options));
    app.post('/charges', async (request, response) =>
      response.status(201).json(await handle(request.body, request.idempotency)),
    );
    return createServer(app);
  },

  async fastify({ guard, handle }: Route): Promise<Server> {
    const [{ fastify }, { idempotency }] = await Promise.all([import('fastify'), import('onceward/fastify')]);
    const app = fastify();
    if (guard) await app.register(idempotency(guard.once, guard.options));
    app.post<{ Body: Message }>('/charges', (request, reply) => {
      reply.code(201);
      return handle(request.body, request.idempotency);
    });
    await app.ready();
    return app.server;
  },

  async hono({ guard, handle }: Route): Promise<Server> {
    const [{ Hono }, { createAdaptorServer }, { idempotency }] = await Promise.all([
      import('hono'),
      import('@hono/node-server'),
      import('onceward/hono'),
    ]);
    const app = new Hono<{ Variables: { idempotency: IdempotencyContext } }>();
    if (guard) app.use(idempotency(guard.once, guard.options));
    app.post('/charges', async (c) => c.json((await handle(await c.req.json(), c.get('idempotency'))) as object, 201));
    return createAdaptorServer(app) as Server;
  },

  async web({ guard, handle }: Route): Promise<Server> {
    const [{ createAdaptorServer }, { idempotentHandler }] = await Promise.all([
      import('@hono/node-server'),
      import('onceward/http'),
    ]);
    const route = async (request: Request, context?: unknown): Promise<Response> =>
      Response.json(await handle((await request.json()) as Message, context as IdempotencyContext), { status: 201 });
    const fetch = guard ? idempotentHandler(guard.once, guard.options, route) : route;
    return createAdaptorServer({ fetch, overrideGlobalObjects: false }) as Server;
  },

  async nest({ guard, handle }: Route): Promise<Server> {
    await import('reflect-metadata');
    const [{ Body, Controller, Module, Post }, { NestFactory }, { Idempotency, IdempotencyModule }] = await Promise.all(
      [import('@nestjs/common'), import('@nestjs/core'), import('onceward/nestjs')],
    );
    class Charges {
      create(message: Message, context: IdempotencyContext): Promise<unknown> {
        return handle(message, context);
      }
    }
    Body()(Charges.prototype, 'create', 0);
    if (guard) Idempotency()(Charges.prototype, 'create', 1);
    Post('charges')(Charges.prototype, 'create', { value: Charges.prototype.create });
    Controller()(Charges);
    class Root {}
    const imports = guard ? [IdempotencyModule.forRoot({ once: guard.once, ...guard.options })] : [];
    Module({ imports, controllers: [Charges] })(Root);
    return (await (await NestFactory.create(Root, { logger: false })).init()).getHttpServer();
  },
};

export type Framework = keyof typeof FRAMEWORKS;
