import 'reflect-metadata';
import { All, Controller, HttpException, Module, Req, Res, StreamableFile } from '@nestjs/common';
import { BaseExceptionFilter, NestFactory } from '@nestjs/core';
import { Idempotency, IdempotencyModule } from 'onceward/nestjs';
import { streamOf } from './shared.js';

/** The decorators are applied by hand, since the tests' compiler has no parameter decorators. */
export function decorate(type, method, decorators, parameters = []) {
  for (const [index, each] of parameters.entries()) each(type.prototype, method, index);
  for (const each of decorators) each(type.prototype, method, Object.getOwnPropertyDescriptor(type.prototype, method));
}

export async function startNest(adapter, controller, imported, prepare = async (_app) => {}) {
  class Root {}
  Controller()(controller);
  Module({ imports: [imported], controllers: [controller] })(Root);
  const app = await NestFactory.create(Root, adapter, {
    logger: false,
    rawBody: true,
    forceCloseConnections: true,
    abortOnError: false,
  });
  await prepare(app);
  await app.listen(0, '127.0.0.1');
  return { url: await app.getUrl(), close: () => app.close() };
}

export const startWith =
  (newAdapter, prepare) =>
  ({ once, options, handle, compression }) => {
    class Shop {
      read(request, response) {
        return this.change(undefined, request, response);
      }
      async change(context, request, response) {
        const outcome = handle(context, { path: request.url, body: request.body });
        const { status = 200, headers = {}, json, text, bytes, chunks, redirect } = await outcome;
        response.status(redirect ? 303 : status);
        for (const [name, value] of Object.entries(redirect ? { Location: redirect } : headers))
          response.header(name, value);
        if (chunks) return new StreamableFile(streamOf(chunks), { type: 'text/plain' });
        return bytes ? new StreamableFile(bytes) : (json ?? text);
      }
    }
    const rest = [Req(), Res({ passthrough: true })];
    decorate(Shop, 'read', [All('unguarded')], rest);
    decorate(Shop, 'change', [All(':name')], [Idempotency(), ...rest]);
    class Filter extends BaseExceptionFilter {
      catch(error, host) {
        const status = error.answerWith ?? error.status;
        super.catch(status ? new HttpException('oops', status) : error, host);
      }
    }
    return startNest(newAdapter(), Shop, IdempotencyModule.forRoot({ once, ...options }), async (app) => {
      app.useGlobalFilters(new Filter(app.getHttpAdapter()));
      await prepare(app, compression);
    });
  };
