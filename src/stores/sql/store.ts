import type { Store } from '../../core/store.js';
import { Database } from './database.js';
import type { Dialect } from './dialect.js';
import type { Driver } from './driver.js';
import { migrate, migrationSql } from './migrations.js';
import { sqlOutboxCatalog } from './outbox/catalog.js';
import { exchange, lead } from './outbox/relay.js';
import { sqlCatalog } from './parking/catalog.js';
import { laneHeads, leaseParked, nextDue, renewLeases } from './parking/lease.js';
import { sqlSightings } from './parking/sightings.js';
import { releaseWaiting } from './parking/waits.js';
import { writeParked } from './parking/write.js';
import { prune } from './prune.js';
import { sqlRuns } from './runs.js';

const MIGRATION_TIMEOUT_MS = 3600 * 1000;

export function sqlStore<Tx, Joinable>(driver: Driver<Tx, Joinable>, dialect: Dialect): Store<Tx, Joinable> {
  const database = new Database(driver, dialect);
  const users = new Set<{ onConnectionLost(error: unknown): void }>();
  const check = (): Promise<void> => database.chore({ access: 'read' }, async () => {});
  let closeDriver: (() => void) | undefined;
  return {
    capacity: driver.capacity,
    schema: {
      migrate: () =>
        database.chore({ access: 'write', lock: 'migrations', timeoutMs: MIGRATION_TIMEOUT_MS }, (db) =>
          migrate(db, dialect),
        ),
      sql: (from) => migrationSql(dialect, from),
      check,
    },
    runs: sqlRuns(database, driver.capacity),
    parking: {
      check,
      queue: {
        heads: (_, lanes) => laneHeads(database, lanes),
        write: (name, changes) => writeParked(database, name, changes),
        nextDue: (name) => nextDue(database, name),
        lease: (name, request) => leaseParked(database, name, request),
        release: (name, entities) => releaseWaiting(database, name, entities),
        renew: (_, leases, leaseMs) => renewLeases(database, leases, leaseMs),
      },
      sightings: sqlSightings(database),
      catalog: sqlCatalog(database),
    },
    outbox: {
      catalog: sqlOutboxCatalog(database),
      lead: (relay, leaseMs) => lead(database, relay, leaseMs),
      exchange: (relay, report, query) => exchange(database, relay, report, query),
      onEmitted(listener) {
        database.emitListeners.add(listener);
        return () => database.emitListeners.delete(listener);
      },
    },
    transact: (open, work) => database.transact(open, work),
    join: (tx, call) => database.join(tx, call),
    isContention: (error) => dialect.faultOf(error) === 'contention',
    isUniqueViolation: (error) => dialect.faultOf(error) === 'unique',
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
        if (users.delete(user) && users.size === 0) closeDriver?.();
      };
    },
  };
}
