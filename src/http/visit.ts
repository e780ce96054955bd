import { NoEffect, Rejection } from '../core/errors.js';
import type { HandlerContext } from '../operations/definition.js';
import type { CallContext } from '../operations/runs/plan.js';
import { type Exchange, type Handled, NotReached, type RequestContext } from './exchange.js';
import { problem, SEND_AGAIN } from './problems.js';
import { type KeptResponse, type Reply, toKept } from './reply.js';

/** They say nothing final about the request: the same one may well succeed later. */
const FREES_THE_KEY = [401, 403, 408, 409, 425, 429];

/** Stored format: the code of the rejection whose details are a 4xx answer. */
const REFUSED = 'onceward.response';

/** Any other is from `whenUnknown`, and must not pass for a success. */
export function keptRefusal({ code, details }: Rejection): unknown {
  return code === REFUSED ? details : { status: 400, body: { code } };
}

/** Thrown so that the operation keeps nothing of the handler's answer. */
class NotKept extends Error {
  override name = 'NotKept';
}

/** One request on its way through an operation. A class, so that it is not copied as inputs are. */
export class Visit<Request> {
  readonly exchange: Exchange<Request>;
  /** What its repeats must have in common with it. */
  readonly identity: unknown;
  /** What to send if the handler's answer stands, cookies included. */
  reply: Reply | undefined;
  /** What ended the handler's work without an answer to keep. Any other error is the store's. */
  failure: unknown;
  readonly #mostBytes: number;
  #hasRun = false;

  constructor(exchange: Exchange<Request>, identity: unknown, mostBytes: number) {
    this.exchange = exchange;
    this.identity = identity;
    this.#mostBytes = mostBytes;
  }

  /** What the handler threw, if that is what `failure` stands for. */
  get thrown(): unknown {
    const { cause } = (this.failure instanceof NoEffect ? this.failure.cause : this.failure) as Error;
    return cause;
  }

  async runAtomic(context: HandlerContext<unknown>): Promise<KeptResponse> {
    const { reply, isTooLarge, thrown } = await this.#run(context);
    const { status } = reply;
    if (isTooLarge) throw this.#notKept(this.#tooLarge('Nothing was changed.'));
    if (isFault(status, thrown) || FREES_THE_KEY.includes(status)) {
      throw this.#notKept(reply, thrown?.error);
    }
    this.reply = reply;
    if (status >= 400) throw new Rejection(REFUSED, toKept(reply));
    return toKept(reply);
  }

  async runExternal(call: CallContext): Promise<KeptResponse> {
    let hadNoEffect = false;
    const noEffect = (): void => {
      hadNoEffect = true;
    };
    let handled: Handled;
    try {
      handled = await this.#run(Object.assign(call, { noEffect }));
    } catch (error) {
      throw hadNoEffect ? this.#free(error) : error;
    }
    const { reply, isTooLarge, thrown } = handled;
    const { status } = reply;
    const answer = isTooLarge ? this.#tooLarge(`It has been handled, with the status ${status}.`) : reply;
    if (hadNoEffect) throw this.#free(this.#notKept(answer, thrown?.error));
    if (isFault(status, thrown)) throw this.#notKept(answer, thrown?.error);
    this.reply = answer;
    return toKept(answer);
  }

  /** An operation would run a handler again after a deadlock. A framework cannot, so that is left to the client. */
  async #run(context: RequestContext): Promise<Handled> {
    if (this.#hasRun) throw this.#free(this.#notKept(problem('unavailable', SEND_AGAIN)));
    this.#hasRun = true;
    try {
      return await this.exchange.run(context, this.#mostBytes);
    } catch (error) {
      // Wrapped, since a `Rejection` or `NoEffect` from an operation that the handler called would be taken for its own.
      this.failure = new NotKept('The request got no answer', { cause: error });
      throw error instanceof NotReached ? this.#free(this.failure) : this.failure;
    }
  }

  #tooLarge(consequence: string): Reply {
    return problem('response-too-large', `It is larger than ${this.#mostBytes} bytes. ${consequence}`);
  }

  #notKept(reply: Reply, cause?: unknown): NotKept {
    this.reply = reply;
    this.failure = new NotKept(`The request was answered with ${reply.status}`, { cause });
    return this.failure as NotKept;
  }

  #free(cause: unknown): NoEffect {
    this.failure = new NoEffect(cause);
    return this.failure as NoEffect;
  }
}

/** A throw is a fault, unless its error carries the 3xx or 4xx that was sent: so frameworks redirect and refuse. */
function isFault(status: number, thrown: Handled['thrown']): boolean {
  if (status >= 500) return true;
  if (!thrown) return false;
  const error = thrown.error as { status?: unknown; statusCode?: unknown } | null | undefined;
  return status < 300 || (error?.status !== status && error?.statusCode !== status);
}
