import type { Weakness } from '../../../core/oversight.js';
import { HEADROOM_BYTES, type SizeLimit } from '../../size-limit.js';
import type { Queryable } from '../../sql/connection.js';

export async function weakSettings(db: Queryable): Promise<Weakness[]> {
  const [server = {}] = await db.query(
    `select @@innodb_flush_log_at_trx_commit as flushing, @@log_bin + 0 as has_binlog, @@sync_binlog as binlog_sync,
       (select group_concat(table_name) from information_schema.tables
        where table_schema = database() and table_type = 'BASE TABLE' and engine <> 'InnoDB') as unsafe_tables`,
  );
  const found: Weakness[] = [];
  // MariaDB's 3 syncs more often than 1.
  if (Number(server.flushing) % 2 === 0) {
    const message = `innodb_flush_log_at_trx_commit is ${server.flushing}, so a crash can lose commits whose messages have been acknowledged. Set it to 1.`;
    found.push({ level: 'problem', message });
  }
  if (Number(server.has_binlog) === 1 && Number(server.binlog_sync) !== 1) {
    const message = `sync_binlog is ${server.binlog_sync}, so a power loss can undo commits, or keep them from replicas. Set it to 1.`;
    found.push({ level: 'warning', message });
  }
  if (server.unsafe_tables) {
    const message = `Writes to ${server.unsafe_tables} may not roll back, so a handler can double them. Convert those that handlers use to InnoDB.`;
    found.push({ level: 'warning', message });
  }
  return found;
}

/** Bytes travel as base64, and a statement must fit one packet. */
export async function sizeLimit(db: Queryable): Promise<SizeLimit> {
  const [{ packet } = {}] = await db.query('select @@max_allowed_packet as packet');
  return {
    bytes: Math.floor((Number(packet) * 3) / 4) - HEADROOM_BYTES,
    cause: `Raise the server's max_allowed_packet, which is ${packet}.`,
  };
}
