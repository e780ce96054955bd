import type { ExternalOnce } from '../api.js';
import type { MaybePromise } from '../core/in-order.js';
import type { MaybeKey } from '../core/key.js';
import { type Duration, invalidOption, requireFunction } from '../core/options.js';
import { type HandlerContext, requireFields, type Timing } from '../operations/definition.js';
import type { Answer, CallContext } from '../operations/runs/plan.js';
import type { KeptResponse } from './reply.js';

/** Under `effects: 'atomic'`. Answer last: the response commits the transaction. */
export type AtomicContext<Tx> = HandlerContext<Tx>;

/** Under `effects: 'external'`. */
export interface ExternalContext extends CallContext {
  /** Says that nothing can have happened, which frees the key whatever the status. Call it before you answer. */
  noEffect(): void;
}

/**
 * Gives `tx` its type where a framework has one type for all requests:
 * `declare module 'onceward/http' { interface Register { once: typeof once } }`
 */
// biome-ignore lint/suspicious/noEmptyInterface: applications add to it
export interface Register {}

// biome-ignore lint/suspicious/noExplicitAny: until an application has registered, any use of tx must compile
type RegisteredTx = Register extends { once: ExternalOnce<infer Tx> } ? Tx : any;

/** A request has the half that its `effects` names. */
export type IdempotencyContext<Tx = RegisteredTx> = AtomicContext<Tx> & ExternalContext;

interface CommonOptions<Request> extends Timing {
  /** Whose request it is. Keys are apart by this, so it must come from authentication, and include any tenant. */
  caller: (request: Request) => MaybePromise<MaybeKey | null>;
  /** Takes the key from somewhere else than the header. `body` is there unless a parser has taken the bytes. */
  key?: ((request: Request, body: Buffer | undefined) => MaybePromise<MaybeKey | null>) | undefined;
  /** With `false`, a request without a key runs unprotected. Default: true. */
  required?: boolean | undefined;
  /** What stands for the body when a repeat is compared, or `false` for nothing. */
  fingerprint?: false | ((request: Request) => unknown) | undefined;
  /** Default: POST and PATCH; on a route of its own, also PUT and DELETE. */
  methods?: readonly string[] | undefined;
  /** Leaves a request alone, such as one that is guarded further on. */
  skip?: ((request: Request) => boolean) | undefined;
}

interface AtomicOptions<Request> extends CommonOptions<Request> {
  /** The key, the writes through `tx`, the emitted messages and the response commit together. */
  effects: 'atomic';
}

interface ExternalOptions<Request> extends CommonOptions<Request> {
  /** The handler calls another system, and runs under a lease. */
  effects: 'external';
  whenUnknown: 'hold' | 'retry' | ((request: Request, context: CallContext) => MaybePromise<Answer<KeptResponse>>);
  lease?: Duration | undefined;
  retryWithin?: Duration | undefined;
  settle?: Duration | undefined;
}

/** A store without transactions has no atomic routes. */
export type IdempotencyOptions<Request, Tx = unknown> =
  ExternalOptions<Request> | ([Tx] extends [never] ? never : AtomicOptions<Request>);

/** The same, where the handler's context is to follow from `effects`. */
export type OptionsOf<Effects, Request, Tx> = CommonOptions<Request> & {
  effects: Effects & ([Tx] extends [never] ? 'external' : unknown);
} & ([Effects] extends ['external'] ? ExternalOptions<Request> : unknown);

export type ContextOf<Effects, Tx> = Effects extends 'atomic' ? AtomicContext<Tx> : ExternalContext;

/** For a framework with defaults for the application, and exceptions for routes. */
export type RouteOptions<Request> = Partial<Omit<ExternalOptions<Request>, 'effects'>> & {
  effects?: 'atomic' | 'external';
};

/** With `global: false` only the routes that ask are guarded, and they can supply what is missing here. */
export type ApplicationOptions<Request, Tx> =
  (IdempotencyOptions<Request, Tx> & { global?: true }) | (RouteOptions<Request> & { global: false });

const COMMON_FIELDS = 'effects caller key required fingerprint methods skip keep timeout wait'.split(' ');
const EXTERNAL_FIELDS = ['whenUnknown', 'lease', 'retryWithin', 'settle'];

export function checkOptions<Request>(options: IdempotencyOptions<Request>): void {
  const effects: unknown = options?.effects;
  if (effects !== 'atomic' && effects !== 'external') {
    throw invalidOption('effects', "'atomic' for writes to your database, or 'external' for other systems", effects);
  }
  requireFields('idempotency', options, effects === 'atomic' ? COMMON_FIELDS : [...COMMON_FIELDS, ...EXTERNAL_FIELDS]);
  const { caller, key, skip, fingerprint, methods = [] } = options;
  requireFunction('caller', caller);
  for (const [field, value] of Object.entries({ key, skip, fingerprint: fingerprint || undefined })) {
    if (value !== undefined) requireFunction(field, value);
  }
  if (!Array.isArray(methods) || methods.some((method) => !/^[a-z-]+$/i.test(method))) {
    throw invalidOption('methods', "a list such as ['POST', 'PUT']", methods);
  }
}

/** A route that is atomic does not inherit what only an external one can use. */
export function mergeOptions<Request>(outer: RouteOptions<Request>, own: RouteOptions<Request>): RouteOptions<Request> {
  const isInherited = ([field]: [string, unknown]): boolean =>
    own.effects !== 'atomic' || !EXTERNAL_FIELDS.includes(field);
  return { ...Object.fromEntries(Object.entries(outer).filter(isInherited)), ...own };
}
