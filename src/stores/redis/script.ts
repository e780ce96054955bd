import { hash } from 'node:crypto';
import { messageOf } from '../../core/errors.js';
import { commitUnknown, harmless, noAnswer, storeUnavailable } from '../../core/store-faults.js';
import type { Client } from './clients.js';

/** ioredis has no time-out of its own. */
const ANSWER_MS = 15_000;

/**
 * The server's refusals of a write, which come before a script's first. Those of a server that is starting or
 * failing over are not among them: they may answer a command that the client has sent for the second time.
 */
const REFUSALS = /^(?:OOM|READONLY|MISCONF|NOREPLICAS|NOPERM|TRYAGAIN)\b/;

/** Goes before every script that needs the server's clock. */
export const CLOCK = `local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

export function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(noAnswer(ANSWER_MS)), ANSWER_MS);
    work.then(resolve, reject).then(() => clearTimeout(timer));
  });
}

/** Lua that returns one string, which no client's protocol version or type mapping changes. */
export class Script {
  readonly #source: string;
  readonly #sha: string;

  constructor(source: string) {
    this.#source = source;
    this.#sha = hash('sha1', source);
  }

  /** For a script that can simply be run again if it fails. */
  runRepeatable(client: Client, keys: string[], args: string[]): Promise<string> {
    return this.run(client, keys, args).catch((error: unknown) => Promise.reject(harmless(error)));
  }

  /** Rejects with `COMMIT_UNKNOWN` unless the script is known not to have run. */
  async run(client: Client, keys: string[], args: string[]): Promise<string> {
    try {
      try {
        return String(await inTime(client.evaluate(this.#sha, keys, args)));
      } catch (error) {
        if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
        return String(await inTime(client.evaluateSource(this.#source, keys, args)));
      }
    } catch (error) {
      throw REFUSALS.test(messageOf(error)) ? storeUnavailable(error) : commitUnknown(error);
    }
  }
}
