import { randomUUID } from 'node:crypto';
import { hasCode, OncewardError, Rejection } from '../core/errors.js';
import type { Outcome } from '../core/outcome.js';
import { type Internals, internalsOf } from '../internals.js';
import type { Operation } from '../operations/dispatcher.js';
import { type Body, contentOf } from './body.js';
import type { Exchange } from './exchange.js';
import { callerParts, checkedKey, keyFromHeader, scopedKey } from './key.js';
import { checkOptions, type IdempotencyOptions } from './options.js';
import { problem, Refusal, requestTooLarge, SEND_AGAIN } from './problems.js';
import { type KeptResponse, type Reply, toReplay } from './reply.js';
import { keptRefusal, Visit } from './visit.js';

/** Stored format. All routes share it, so that a key which is used again on another is noticed. */
const OPERATION = 'onceward.http';

const WHOLE_APP = ['POST', 'PATCH'];
const OWN_ROUTE = [...WHOLE_APP, 'PUT', 'DELETE'];

/** The rules of the Idempotency-Key header, for one set of options and any framework. */
export class Protocol<Request extends object> {
  readonly internals: Internals;
  readonly #options: IdempotencyOptions<Request>;
  readonly #methods: readonly string[] | undefined;
  readonly #operation: Operation<Visit<Request>, KeptResponse>;

  constructor(once: object, options: IdempotencyOptions<Request>) {
    this.internals = internalsOf(once);
    checkOptions(options);
    this.#options = options;
    this.#methods = options.methods?.map((method) => method.toUpperCase());
    this.#operation = define(this.internals, options);
  }

  /** `isOwnRoute` is only asked about the other methods. */
  guardsMethod(method: string, isOwnRoute: () => boolean): boolean {
    if (this.#methods) return this.#methods.includes(method);
    return WHOLE_APP.includes(method) || (OWN_ROUTE.includes(method) && isOwnRoute());
  }

  guards(request: Request, method: string, isOwnRoute: () => boolean = () => false): boolean {
    return this.guardsMethod(method, isOwnRoute) && !this.#options.skip?.(request);
  }

  /** Rejects with what is for the framework to report: a mistake in the set-up, or a throw that left no answer. */
  async serve(exchange: Exchange<Request>): Promise<Reply> {
    const { limits } = this.internals;
    const { request, method, target } = exchange;
    const { key: keyOf, caller, fingerprint } = this.#options;
    markGuarded(request);
    let key: string[] | undefined;
    let identity: unknown;
    try {
      if (!keyOf) key = this.#required(keyFromHeader(exchange.header('idempotency-key'), limits));
      // Before any transaction, which a slow upload would hold open.
      const body = await exchange.readBody(limits.inputBytes);
      // An earlier parser has read it under a limit of its own.
      const size = body?.bytes?.byteLength ?? Number(exchange.header('content-length'));
      if (size > limits.inputBytes) throw requestTooLarge(limits.inputBytes);
      if (keyOf) key = this.#required(checkedKey(await keyOf(request, body?.bytes), limits));
      if (key) {
        key = scopedKey(callerParts(await caller(request), limits), key);
        // Stored format: under `fingerprint: false` the content is `false`.
        const content = fingerprint ? picked(await fingerprint(request)) : (fingerprint ?? whole(body));
        identity = [method, target, content];
      }
    } catch (error) {
      if (error instanceof Refusal) return error.reply;
      throw error;
    }

    const visit = new Visit(exchange, identity, limits.valueBytes);
    try {
      return await (key ? this.#answer(visit, await this.#operation.attempt(visit, { key })) : this.#runKeyless(visit));
    } catch (error) {
      return this.#answerFailure(visit, error);
    }
  }

  #required(key: string[] | undefined): string[] | undefined {
    if (key || this.#options.required === false) return key;
    const where = this.#options.key
      ? 'It has none where one is expected.'
      : 'Send a UUID in the Idempotency-Key header.';
    throw new Refusal('key-missing', where);
  }

  async #runKeyless(visit: Visit<Request>): Promise<Reply> {
    try {
      if (this.#options.effects === 'atomic') {
        await this.internals.transaction(this.#options, (context) => visit.runAtomic(context));
      } else await visit.runExternal({ idempotencyKey: randomUUID(), fence: 0, signal: new AbortController().signal });
    } catch (error) {
      if (!(error instanceof Rejection && visit.reply)) throw error;
    }
    return visit.reply as Reply;
  }

  #answer(visit: Visit<Request>, outcome: Outcome<KeptResponse>): Reply | Promise<Reply> {
    const replay = (kept: unknown): Promise<Reply> => toReplay(kept, visit.exchange.header('accept-encoding'));
    switch (outcome.status) {
      case 'applied':
        // Without a reply of its own, `whenUnknown` has found an earlier request's.
        return visit.reply ?? replay(outcome.value);
      case 'replayed':
        return replay(outcome.value);
      case 'rejected':
        return (!outcome.replayed && visit.reply) || replay(keptRefusal(outcome.rejection));
      case 'conflict':
        return problem('key-reused', 'Its method, path, query or body differ. Give a new request a new key.');
      case 'unknown':
        if (visit.failure !== undefined) throw visit.failure;
        if (!outcome.held) return problem('in-progress', SEND_AGAIN);
        return problem(
          'outcome-unknown',
          'Do not send it under a new key. This one gets its answer once the operator has found out.',
        );
      default:
        return problem('in-progress', SEND_AGAIN);
    }
  }

  /** The handler's answer is never sent for writes that did not commit. */
  #answerFailure(visit: Visit<Request>, error: unknown): Reply {
    if (error === visit.failure) {
      if (visit.reply) return visit.reply;
      throw visit.thrown;
    }
    if (hasCode(error, 'LIMIT_EXCEEDED'))
      return problem('request-too-large', 'Its content is too large, or nested too deeply.');
    if (hasCode(error, 'INVALID_INPUT')) throw error;
    this.internals.reporter.requestFailed(error);
    const isOurs = error instanceof OncewardError && !hasCode(error, 'TRANSACTION_ABORTED', 'TRANSACTION_MISUSE');
    return isOurs ? problem('unavailable', SEND_AGAIN) : problem('failed', 'Nothing was changed.');
  }
}

function define<Request>(
  internals: Internals,
  options: IdempotencyOptions<Request>,
): Operation<Visit<Request>, KeptResponse> {
  const { keep, timeout, wait } = options;
  const common = { keep, timeout, wait, fingerprint: ({ identity }: Visit<Request>) => identity };
  if (options.effects === 'atomic') {
    return internals.atomic(OPERATION, {
      ...common,
      handle: (visit: Visit<Request>, context) => visit.runAtomic(context),
    });
  }
  const { whenUnknown, lease, retryWithin, settle } = options;
  return internals.external(OPERATION, {
    ...common,
    ...{ lease, retryWithin, settle },
    call: (visit: Visit<Request>, context) => visit.runExternal(context),
    whenUnknown:
      typeof whenUnknown === 'function'
        ? ({ exchange }, context) => whenUnknown(exchange.request, context)
        : whenUnknown,
  });
}

function whole(body: Body | undefined): unknown[] {
  if (body) return contentOf(body);
  throw new OncewardError(
    'INVALID_INPUT',
    "The request's body was read before the idempotency guard, and is not to be found, so a repeat could not be told from another request. Put the guard first, or give it a `fingerprint`.",
  );
}

/** A misspelt field would make all bodies equal, and replay the answer to another amount. */
function picked(content: unknown): unknown[] {
  if (content !== undefined) return ['value', content];
  throw new OncewardError(
    'INVALID_INPUT',
    '`fingerprint` returned undefined. If that field is optional, return it in an array.',
  );
}

const GUARDED = Symbol.for('onceward.guarded');

/** The inner guard would wait for the key that the outer one holds. */
function markGuarded(request: { [GUARDED]?: true }): void {
  if (request[GUARDED]) {
    throw new OncewardError(
      'INVALID_OPTION',
      'This request has met two idempotency guards. Give the outer one a `skip` for it.',
    );
  }
  request[GUARDED] = true;
}
