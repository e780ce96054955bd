import type { Digest } from '../core/digest.js';
import { OncewardError } from '../core/errors.js';
import { type Key, keyParts, operationId, recordId } from '../core/key.js';
import { LARGEST_LIMITS } from '../core/limits.js';
import { checkedName } from '../core/options.js';
import { lookUp, type RunFinding } from '../core/runs.js';
import type { AdminHost } from './host.js';

interface Located {
  readonly id: Digest;
  readonly operation: number;
  readonly key: readonly string[];
  /** Its run or its record. */
  look(): Promise<RunFinding>;
}

/** A route's key, with its caller, can be longer than the application's limit. */
export function locate({ application, store }: AdminHost, name: string, given: Key): Located {
  const key = keyParts('key', given, LARGEST_LIMITS);
  const [id, operation] = [recordId(application, checkedName('operation', name), key), operationId(application, name)];
  return { id, operation, key, look: () => lookUp(store.runs, id, operation) };
}

export async function forget(host: AdminHost, operation: string, key: Key): Promise<void> {
  const { id, look } = locate(host, operation, key);
  if (await host.store.oversight.forgetRecord(id)) return;
  if ((await look()).kind === 'nothing')
    throw new OncewardError('NOT_FOUND', `This key of '${operation}' has no record.`);
  throw new OncewardError('BUSY', `This key of '${operation}' has not ended. If its outcome is unknown, resolve that.`);
}
