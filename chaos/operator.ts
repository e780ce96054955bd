import { setTimeout } from 'node:timers/promises';
import { createOnce, type Once, OncewardError } from 'onceward';
import type { Broker } from './brokers.js';
import type { Database, Queryable } from './databases.js';
import { countEntries } from './ledgers.js';
import type { Provider } from './provider.js';
import { chargeOperation } from './services/warehouse.js';

const LOOK_MS = 1000;
/** Longer than any lease, session or early backoff. What has not moved by then is left for the checker to find. */
const PATIENCE_MS = 60_000;
/** So many looks in a row find nothing left. */
const QUIET_LOOKS = 3;

export interface Desk {
  readonly database: Database;
  readonly databaseUrl: string;
  readonly broker: Broker;
  readonly brokerUrl: string;
  readonly provider: Provider;
}

export interface Aftermath {
  /** Held outcomes that were looked up at the provider. */
  resolved: number;
  /** Messages that were suspected of killing their process. */
  retried: number;
  /** What never finished, if anything. */
  left: string | undefined;
}

/** After the last fault: does what the runbook asks of an operator, and waits until all work has ended. */
export async function settle({ database, databaseUrl, broker, brokerUrl, provider }: Desk): Promise<Aftermath> {
  const { store, close } = database.open(databaseUrl);
  const application = (name: string): Once<Queryable> => createOnce({ name, store, cleanup: false, counts: false });
  const [shop, warehouse] = [application('shop'), application('warehouse')];
  const aftermath: Aftermath = { resolved: 0, retried: 0, left: undefined };

  async function attend(): Promise<void> {
    const { unknown, parked } = warehouse.admin;
    for (const { operation, key, idempotencyKey } of (await unknown.list({ limit: 1000 })).items) {
      if (operation !== chargeOperation('hold')) continue;
      const value = provider.receiptFor(idempotencyKey);
      await unknown.resolve(operation, key, value ? { done: true, value } : { done: false });
      aftermath.resolved++;
    }
    for (const { id } of (await parked.list({ reason: 'crashed' })).items) {
      await parked.retry(id);
      aftermath.retried++;
    }
  }

  async function look(): Promise<{ progress: number; left: Record<string, number | undefined> }> {
    const [{ outbox }, { parked, runs }] = [await shop.admin.status(), await warehouse.admin.status()];
    return {
      progress:
        (await countEntries(database, databaseUrl, 'bookings')) +
        (await countEntries(database, databaseUrl, 'payments')),
      left: {
        unsent: outbox && outbox.waiting + outbox.failing + outbox.held,
        queued: await broker.backlog(brokerUrl),
        parked: parked.groups.reduce((sum, { count }) => sum + count, 0),
        runs: runs.running + runs.unknown + runs.waiting,
      },
    };
  }

  for (let [last, quietLooks, movedAt] = ['', 0, 0]; quietLooks < QUIET_LOOKS; await setTimeout(LOOK_MS)) {
    // What was listed may have moved on since.
    await attend().catch((error: unknown) => error instanceof OncewardError || Promise.reject(error));
    const seen = await look();
    const isEmpty = Object.values(seen.left).every((count) => count === 0);
    const isSame = JSON.stringify(seen) === last;
    last = JSON.stringify(seen);
    quietLooks = isEmpty && isSame ? quietLooks + 1 : 0;
    if (!isSame) movedAt = performance.now();
    if (performance.now() - movedAt < PATIENCE_MS) continue;
    aftermath.left = JSON.stringify(seen.left);
    break;
  }
  await Promise.all([shop.close(), warehouse.close()]);
  await close();
  return aftermath;
}
