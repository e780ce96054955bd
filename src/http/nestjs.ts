import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import {
  applyDecorators,
  type CallHandler,
  createParamDecorator,
  type DynamicModule,
  type ExecutionContext,
  type FactoryProvider,
  type ModuleMetadata,
  type NestInterceptor,
  SetMetadata,
  StreamableFile,
  type Type,
  UseInterceptors,
} from '@nestjs/common';
import { APP_INTERCEPTOR, Reflector } from '@nestjs/core';
import { type Observable, of, tap } from 'rxjs';
import type { ExternalOnce } from '../api.js';
import { OncewardError } from '../core/errors.js';
import { NodeExchange } from './node/exchange.js';
import { type ApplicationOptions, mergeOptions } from './options.js';
import { protocolPicker, type RouteSetting } from './routes.js';

export type { IdempotencyContext } from './options.js';

// biome-ignore lint/suspicious/noExplicitAny: as in Nest itself, where a request is Express's or Fastify's
type AnyRequest = any;

export type IdempotencyModuleOptions<Tx, Request = AnyRequest> = ApplicationOptions<Request, Tx> & {
  once: ExternalOnce<Tx>;
};

const SETTING = 'onceward:idempotent';
const SEEN = Symbol('seen');
const CONTEXT = Symbol('context');

/** Without the module, a route that asks to be guarded would simply run. */
const REQUIRE_MODULE: NestInterceptor = {
  intercept(execution, next) {
    if (execution.getType() !== 'http' || SEEN in execution.switchToHttp().getRequest()) return next.handle();
    throw new OncewardError('INVALID_OPTION', '@Idempotent() needs IdempotencyModule.forRoot() among the imports.');
  },
};

/** Guards a method or a controller, with options that go on top of those further out. `false` leaves it alone. */
export function Idempotent<Request = AnyRequest>(
  setting: RouteSetting<Request> = true,
): ClassDecorator & MethodDecorator {
  return applyDecorators(SetMetadata(SETTING, setting), ...(setting ? [UseInterceptors(REQUIRE_MODULE)] : []));
}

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
  readonly #settings = new Map<object, Map<object, RouteSetting<object>>>();

  constructor({ once, ...options }: IdempotencyModuleOptions<unknown>) {
    this.#protocolFor = protocolPicker(once, options);
  }

  /** Always the same object for a route, since protocols are kept by it. Controllers can inherit one method. */
  #settingOf(controller: Type, handler: object): RouteSetting<object> {
    const known = this.#settings.get(controller) ?? new Map<object, RouteSetting<object>>();
    if (!known.has(handler)) {
      const [outer, own] = this.#reflector.getAll<RouteSetting<object>[]>(SETTING, [controller, handler as Type]);
      const merged = typeof outer === 'object' && own ? mergeOptions(outer, own === true ? {} : own) : (own ?? outer);
      this.#settings.set(controller, known.set(handler, merged));
    }
    return known.get(handler);
  }

  intercept(execution: ExecutionContext, next: CallHandler): Observable<unknown> | Promise<Observable<unknown>> {
    if (execution.getType() !== 'http') return next.handle();
    const setting = this.#settingOf(execution.getClass(), execution.getHandler());
    const protocol = this.#protocolFor(setting);
    const request = execution.switchToHttp().getRequest<IncomingMessage & { raw?: IncomingMessage }>();
    Object.assign(request, { [SEEN]: true });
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
          let hasValue = false;
          const watching = tap({
            next(value) {
              hasValue = true;
              if (!(value instanceof StreamableFile)) return;
              readToEnd(value, incoming, served);
              // Nest 11 ends the response to a stream that breaks, which would be kept as a whole answer.
              const stream = value.getStream();
              stream.once('error', (error) => stream.readableEnded || exchange.noteThrow(error));
            },
            error: (error) => exchange.noteThrow(error),
            // Such as by a time-out further out. What that answers says nothing of the handler's effect.
            unsubscribe: () => hasValue || exchange.noteThrow(new Error('An interceptor gave up on the handler.')),
          });
          resolve(next.handle().pipe(watching));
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
