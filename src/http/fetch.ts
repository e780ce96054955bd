// It imports nothing, so that a browser can load this file as it is.

export interface IdempotentInit extends RequestInit {
  /** One that you have saved, so that a later call or a reloaded page goes on with the same action. Default: a new one. */
  key?: string | undefined;
  /** Tries in all. Default: 8. */
  attempts?: number | undefined;
  /** The first wait in milliseconds. It doubles each time, less up to half as jitter. Default: 250. */
  minDelay?: number | undefined;
  /** The longest wait. An answer whose `Retry-After` asks for more is returned. Default: 30,000. */
  maxDelay?: number | undefined;
  /** How long one try may take, in milliseconds. Default: no limit. */
  timeout?: number | undefined;
  fetch?: typeof fetch | undefined;
}

const HEADER = 'Idempotency-Key';

/** 128 random bits. Unlike `crypto.randomUUID`, it also works on a page without TLS. */
export function newIdempotencyKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** `fetch` with one idempotency key across all its tries. It resolves with the last answer, read in full. */
export async function idempotentFetch(input: string | URL | Request, init: IdempotentInit = {}): Promise<Response> {
  const { key, attempts = 8, minDelay = 250, maxDelay = 30_000, timeout, fetch: send = fetch, ...rest } = init;
  for (const [name, value] of Object.entries({ attempts, minDelay, maxDelay, timeout: timeout ?? 1 })) {
    if (!(value >= 1 && value < 2 ** 31)) throw new TypeError(`${name} must be a positive number, but is ${value}.`);
  }
  // Null too, which is what a storage has for a key that was never saved.
  if (key !== undefined && !(typeof key === 'string' && /^[\x20-\x7e]+$/.test(key))) {
    throw new TypeError('key must be printable ASCII, such as what newIdempotencyKey() returns.');
  }
  const request = new Request(input, rest);
  const { signal } = request;
  const headers = new Headers(request.headers);
  // In the draft's quoted form, which for printable ASCII is JSON's.
  if (key !== undefined || !headers.has(HEADER)) headers.set(HEADER, JSON.stringify(key ?? newIdempotencyKey()));
  // Read once, so that a stream can be sent again, and a form keeps its boundary. A blob also survives a redirect.
  const body = /^(?:GET|HEAD)$/.test(request.method) ? null : new Blob([await request.arrayBuffer()]);

  async function fetchWhole(): Promise<[Response, string]> {
    const late = new AbortController();
    const timer =
      timeout && setTimeout(() => late.abort(new DOMException('No answer in time', 'TimeoutError')), timeout);
    try {
      const response = await send(request, { ...rest, headers, body, signal: AbortSignal.any([signal, late.signal]) });
      // A connection can also break in the middle of the answer.
      return [response, await response.clone().text()];
    } finally {
      clearTimeout(timer);
    }
  }

  async function tryOnce(): Promise<{ response: Response; isFinal: boolean }> {
    const [response, text] = await fetchWhole();
    const mayPass = response.status === 409 || response.status === 429 || response.status >= 500;
    const isKept =
      response.headers.has('Idempotent-Replayed') || text.startsWith('{"type":"urn:onceward:outcome-unknown"');
    return { response, isFinal: !mayPass || isKept };
  }

  for (let attempt = 1; ; attempt++) {
    let delay = Math.min(maxDelay, minDelay * 2 ** (attempt - 1)) * (1 - Math.random() / 2);
    try {
      const { response, isFinal } = await tryOnce();
      const asked = retryAfter(response);
      if (isFinal || attempt >= attempts || asked > maxDelay) return response;
      delay += asked;
    } catch (error) {
      if (signal.aborted || attempt >= attempts) throw error;
    }
    await pause(delay, signal);
  }
}

/** A date counts from the server's own, since the client's clock may be wrong. */
function retryAfter({ headers }: Response): number {
  const value = headers.get('Retry-After') ?? '';
  const now = Date.parse(headers.get('Date') ?? '') || Date.now();
  return Math.max(0, /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - now || 0);
}

function pause(delay: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const onAbort = (): void => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal.removeEventListener('abort', onAbort);
      resolve();
    }, delay);
    signal.addEventListener('abort', onAbort, { once: true });
  });
}
