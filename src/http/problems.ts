import type { Reply } from './reply.js';

/** Stable: clients branch on `type`, which is `urn:onceward:` and the name. */
export const PROBLEMS = {
  'key-missing': { status: 400, title: 'This request needs an idempotency key' },
  'key-malformed': { status: 400, title: 'The idempotency key is malformed' },
  'in-progress': { status: 409, title: 'A request with this key is still in progress', retryAfter: 1 },
  'request-too-large': { status: 413, title: 'The request is too large' },
  'key-reused': { status: 422, title: 'This key has been used for another request' },
  'outcome-unknown': { status: 500, title: 'An earlier request with this key may or may not have taken effect' },
  'response-too-large': { status: 500, title: 'The response is too large to keep' },
  failed: { status: 500, title: 'The request failed' },
  unavailable: { status: 503, title: 'The request cannot be settled now', retryAfter: 1 },
} satisfies Record<string, { status: number; title: string; retryAfter?: number }>;

export type ProblemName = keyof typeof PROBLEMS;

export const problemType = (name: ProblemName): string => `urn:onceward:${name}`;

export const SEND_AGAIN = 'Send it again with the same key.';

/** `detail` never quotes the request or an error. */
export function problem(name: ProblemName, detail: string): Reply {
  const { status, title, retryAfter }: { status: number; title: string; retryAfter?: number } = PROBLEMS[name];
  return {
    status,
    headers: { 'content-type': 'application/problem+json', ...(retryAfter && { 'retry-after': String(retryAfter) }) },
    body: Buffer.from(JSON.stringify({ type: problemType(name), title, status, detail })),
  };
}

/** Ends a request with one of our own answers. */
export class Refusal extends Error {
  readonly reply: Reply;

  constructor(name: ProblemName, detail: string) {
    super(detail);
    this.reply = problem(name, detail);
  }
}

export const requestTooLarge = (limit: number): Refusal =>
  new Refusal('request-too-large', `Its body may have at most ${limit} bytes.`);
