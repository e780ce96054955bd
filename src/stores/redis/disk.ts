import { hasCode, messageOf } from '../../core/errors.js';
import { storeUnavailable } from '../../core/store-faults.js';
import type { Client, Line } from './clients.js';
import { notDurable, readSyncSetting } from './inspector.js';
import { inTime } from './script.js';

/** With `appendfsync everysec` it takes up to a second. */
const SYNC_MS = 5000;

/**
 * Resolves once the write that made `receipt`, a key with a TTL, is on disk. WAITAOF blocks its connection and covers
 * only that one's writes, so a new connection touches the receipt first. That also shows that the server which
 * answers is one that has the write.
 */
export async function untilOnDisk(client: Client, receipt: string, receiptMs: number): Promise<void> {
  let failure: unknown = new Error('no primary is known');
  for (const connect of await client.primaries()) {
    const connecting = connect();
    try {
      return await inTime(connecting.then((line) => sync(line, receipt, receiptMs)));
    } catch (error) {
      if (hasCode(error, 'NOT_DURABLE')) throw error;
      // Any other node of a cluster may have the key.
      if (!messageOf(error).startsWith('MOVED')) failure = error;
    } finally {
      connecting.then((line) => line.close()).catch(() => {});
    }
  }
  throw storeUnavailable(failure);
}

async function sync(line: Line, receipt: string, receiptMs: number): Promise<void> {
  if (Number(await line.send('PEXPIRE', receipt, String(receiptMs))) !== 1) {
    throw new Error(
      "a new connection does not find what was just written; name the database in the client's options, not with SELECT",
    );
  }
  try {
    const [local] = (await line.send('WAITAOF', '1', '0', String(SYNC_MS))) as unknown[];
    if (Number(local) === 1) return;
  } catch (error) {
    if (!/^ERR unknown command|^NOPERM/.test(messageOf(error))) throw error;
    if ((await readSyncSetting(line)) === 'always') return;
    throw notDurable(
      'This Redis has no WAITAOF, so a parked message cannot be known to be on disk. Use Redis 7.2 or Valkey, or set appendfsync to always.',
      error,
    );
  }
  throw notDurable(
    `This Redis did not sync a write to disk within ${SYNC_MS} ms. Set appendfsync to everysec or always.`,
  );
}
