import type pg from 'pg';
import { DatabaseSetup, type ReplicationListenerConfig } from 'pg-transactional-outbox';

/** pg-transactional-outbox's table with its replication slot, and settings with every optional protection off. */
export async function setUpTable(
  pool: pg.Pool,
  table: 'inbox' | 'outbox',
  poolConfig: pg.PoolConfig,
): Promise<ReplicationListenerConfig> {
  const setup = {
    outboxOrInbox: table,
    schema: 'public',
    table,
    publication: table,
    replicationSlot: table,
    database: '',
    listenerRole: 'postgres',
  };
  await pool.query(DatabaseSetup.dropAndCreateTable(setup));
  await pool.query(DatabaseSetup.setupReplicationCore(setup));
  await pool.query(DatabaseSetup.setupReplicationSlot(setup));
  return {
    outboxOrInbox: table,
    dbListenerConfig: poolConfig,
    dbHandlerConfig: poolConfig,
    settings: {
      dbSchema: 'public',
      dbTable: table,
      dbPublication: table,
      dbReplicationSlot: table,
      enableMaxAttemptsProtection: false,
      enablePoisonousMessageProtection: false,
    },
  };
}
