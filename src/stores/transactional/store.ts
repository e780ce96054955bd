import type { Store } from '../../core/store.js';
import type { Backend } from './backend.js';
import { Database } from './database.js';
import type { Connection, Driver } from './driver.js';
import { outboxCatalog } from './outbox/catalog.js';
import { exchange, lead } from './outbox/relay.js';
import { oversight } from './oversight/oversight.js';
import { parkedCatalog } from './parking/catalog.js';
import { headRecords, leaseParked, nextDue, renewLeases } from './parking/lease.js';
import { sightings } from './parking/sightings.js';
import { releaseWaiting } from './parking/waits.js';
import { writeParked } from './parking/write.js';
import { prune } from './prune.js';
import { rehearsal } from './rehearsal.js';
import { batchedRuns } from './runs/batches.js';
import { migrate, migrationSql } from './schema.js';

const MIGRATION_TIMEOUT_MS = 3600 * 1000;

export function transactionalStore<Tx, Joinable, C extends Connection<Tx>>(
  driver: Driver<Tx, Joinable, C>,
  backend: Backend<C>,
): Store<Tx, Joinable> {
  const database = new Database<Tx, Joinable>(driver, backend);
  const users = new Set<{ onConnectionLost(error: unknown): void }>();
  const check = (): Promise<void> => database.chore({ access: 'read' }, async () => {});
  let closeDriver: (() => unknown) | undefined;
  return {
    capacity: driver.capacity,
    hasSavepoints: backend.hasSavepoints,
    mostContentions: backend.mostContentions,
    schema: {
      migrate: () =>
        database.onConnection({ access: 'write', lock: 'migrations', timeoutMs: MIGRATION_TIMEOUT_MS }, (connection) =>
          migrate(connection, database.backend),
        ),
      sql: (from) => migrationSql(backend, from),
      check,
    },
    runs: batchedRuns(database, driver.capacity),
    parking: {
      check,
      queue: {
        heads: (_, lanes) => headRecords(database, lanes),
        write: (name, changes) => writeParked(database, name, changes),
        nextDue: (name) => nextDue(database, name),
        lease: (name, request) => leaseParked(database, name, request),
        release: (name, entities) => releaseWaiting(database, name, entities),
        renew: (_, leases, leaseMs) => renewLeases(database, leases, leaseMs),
      },
      sightings: sightings(database),
      catalog: parkedCatalog(database),
    },
    oversight: oversight(database),
    rehearsal: rehearsal(database),
    outbox: {
      catalog: outboxCatalog(database),
      lead: (relay, leaseMs) => lead(database, relay, leaseMs),
      exchange: (relay, report, query) => exchange(database, relay, report, query),
      onEmitted(listener) {
        database.emitListeners.add(listener);
        return () => database.emitListeners.delete(listener);
      },
    },
    transact: (open, work) => database.transact(open, work),
    join: (tx, call) => database.join(tx, call),
    isContention: (error) => backend.faultOf(error) === 'contention',
    isUniqueViolation: (error) => backend.faultOf(error) === 'unique',
    prune: (limit, from) => prune(database, limit, from),
    attach(onConnectionLost) {
      const user = { onConnectionLost };
      if (users.size === 0) {
        closeDriver = driver.open((error) => {
          for (const each of users) each.onConnectionLost(error);
        });
      }
      users.add(user);
      return async () => {
        if (users.delete(user) && users.size === 0) await closeDriver?.();
      };
    },
  };
}
