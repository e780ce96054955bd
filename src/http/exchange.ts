import type { Body } from './body.js';
import type { AtomicContext, ExternalContext } from './options.js';
import type { Reply } from './reply.js';

/** What a handler is given, under either `effects`. */
export type RequestContext = AtomicContext<unknown> | ExternalContext;

/** What a handler answered. None of it has left yet. */
export interface Handled {
  readonly reply: Reply;
  /** Its body went past the limit, and is missing. */
  readonly isTooLarge: boolean;
  /** Set if the answer is what the framework made of a throw. */
  readonly thrown: { error: unknown } | undefined;
}

/** All that the protocol needs of a framework, for one request. */
export interface Exchange<Request> {
  /** As the application's functions get it. */
  readonly request: Request;
  readonly method: string;
  /** The path and the query. */
  readonly target: string;
  header(name: string): string | undefined;
  /** Resolves when all of it has arrived, and leaves it for the handler to read. Nothing means that it is gone. */
  readBody(mostBytes: number): Promise<Body | undefined>;
  /** Called at most once. Rejects if no answer came of it; with `NotReached` if the handler never ran. */
  run(context: RequestContext, mostBytes: number): Promise<Handled>;
}

export class NotReached extends Error {}
