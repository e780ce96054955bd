import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import {
  type CallHandler,
  type CustomDecorator,
  createParamDecorator,
  type DynamicModule,
  type ExecutionContext,
  type FactoryProvider,
  type ModuleMetadata,
  type NestInterceptor,
  SetMetadata,
  StreamableFile,
} from '@nestjs/common';
import { APP_INTERCEPTOR, Reflector } from '@nestjs/core';
import { type Observable, of, tap } from 'rxjs';
import type { ExternalOnce } from '../api.js';
import { OncewardError } from '../core/errors.js';
import { NodeExchange } from './node/exchange.js';
import type { ApplicationOptions } from './options.js';
import { protocolPicker, type RouteSetting } from './routes.js';

export type { IdempotencyContext } from './options.js';

// biome-ignore lint/suspicious/noExplicitAny: as in Nest itself, where a request is Express's or Fastify's
type AnyRequest = any;

export type IdempotencyModuleOptions<Tx, Request = AnyRequest> = ApplicationOptions<Request, Tx> & {
  once: ExternalOnce<Tx>;
};

const SETTING = 'onceward:idempotent';
const CONTEXT = Symbol('context');

/** Guards a method or a controller, with options that override the module's. `false` leaves it alone. */
export const Idempotent = <Request = AnyRequest>(setting: RouteSetting<Request> = true): CustomDecorator =>
  SetMetadata(SETTING, setting);

/** Injects the request's `IdempotencyContext`. */
export const Idempotency: () => ParameterDecorator = createParamDecorator((_, execution: ExecutionContext) => {
  const context = execution.switchToHttp().getRequest()[CONTEXT];
  if (context) return context;
  throw new OncewardError(
    'INVALID_OPTION',
    'This request is not guarded. Import IdempotencyModule, and add @Idempotent().',
  );
});

/** Fastify's reply. Express's response is Node's own. */
interface Wrapper {
  raw?: ServerResponse;
  getHeaders(): OutgoingHttpHeaders;
  send(): unknown;
}

/** Interceptors run after guards, which authenticate, and before pipes. The answer is taken after the filters. */
class IdempotencyInterceptor implements NestInterceptor {
  readonly #protocolFor: ReturnType<typeof protocolPicker<object>>;
  readonly #reflector = new Reflector();

  constructor({ once, ...options }: IdempotencyModuleOptions<unknown>) {
    this.#protocolFor = protocolPicker(once, options);
  }

  intercept(execution: ExecutionContext, next: CallHandler): Observable<unknown> | Promise<Observable<unknown>> {
    if (execution.getType() !== 'http') return next.handle();
    const setting = this.#reflector.getAllAndOverride<RouteSetting<object>>(SETTING, [
      execution.getHandler(),
      execution.getClass(),
    ]);
    const protocol = this.#protocolFor(setting);
    const request = execution.switchToHttp().getRequest<IncomingMessage & { raw?: IncomingMessage }>();
    if (!protocol?.guards(request, String(request.method), () => setting !== undefined)) return next.handle();
    const incoming = request.raw ?? request;
    const wrapper = execution.switchToHttp().getResponse<Wrapper & ServerResponse>();

    return new Promise((resolve, reject) => {
      const exchange = new NodeExchange<object>({
        request,
        incoming,
        response: wrapper.raw ?? wrapper,
        pendingHeaders: wrapper.getHeaders(),
        proceed(context) {
          Object.assign(request, { [CONTEXT]: context });
          const onValue = (value: unknown): unknown =>
            value instanceof StreamableFile && readToEnd(value, incoming, served);
          resolve(next.handle().pipe(tap({ next: onValue, error: (error) => exchange.noteThrow(error) })));
        },
      });
      const served = exchange.serve(protocol);
      served.then(() => {
        if (exchange.hasProceeded) return;
        // It is answered. Nest is left to answer too, into nothing, so that the interceptors around this one end.
        exchange.mute();
        wrapper.send = () => wrapper;
        resolve(of(undefined));
      }, reject);
    });
  }
}

/** Nest destroys a file's stream when the client goes, which would leave its effect without a record. */
function readToEnd(file: StreamableFile, { socket }: IncomingMessage, served: Promise<void>): void {
  const stream = file.getStream();
  const destroy = stream.destroy.bind(stream);
  stream.destroy = (error) => (error || !socket.destroyed ? destroy(error) : stream);
  const end = (): unknown => destroy();
  served.then(end, end);
}

// biome-ignore lint/complexity/noStaticOnlyClass: Nest's form for a module with options
export class IdempotencyModule {
  static forRoot<Tx, Request = AnyRequest>(options: IdempotencyModuleOptions<Tx, Request>): DynamicModule {
    return IdempotencyModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync<Tx, Request = AnyRequest>({
    imports = [],
    inject = [],
    useFactory,
  }: Pick<ModuleMetadata, 'imports'> &
    Pick<FactoryProvider<IdempotencyModuleOptions<Tx, Request>>, 'inject' | 'useFactory'>): DynamicModule {
    const create = async (...injected: unknown[]): Promise<NestInterceptor> =>
      new IdempotencyInterceptor((await useFactory(...injected)) as IdempotencyModuleOptions<unknown>);
    return {
      module: IdempotencyModule,
      imports,
      providers: [{ provide: APP_INTERCEPTOR, inject, useFactory: create }],
    };
  }
}
