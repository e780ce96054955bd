import { setTimeout } from 'node:timers/promises';
import type { MongoError } from 'mongodb';
import { backoffMs } from '../../core/backoff.js';
import type { Digest } from '../../core/digest.js';
import { messageOf, OncewardError } from '../../core/errors.js';
import type { Findings, Opening, StoredRecord } from '../../core/store.js';
import { HEADROOM_BYTES, type SizeLimit } from '../size-limit.js';
import type { Backend, Fault } from '../transactional/backend.js';
import { writeClosing } from '../transactional/closing.js';
import { ClaimTimeout } from '../transactional/faults.js';
import { readFindings } from '../transactional/findings.js';
import { findRecords, toRecords } from '../transactional/records.js';
import { DURABLE, migrate, VERSION } from './collections.js';
import type { MongoConnection } from './connection.js';
import { weakSettings } from './server-settings.js';
import type { Sessions } from './sessions.js';
import { type MongoParts, MongoTables } from './tables.js';

/** Conflicts fail at once instead of waiting, so it takes more tries to outlast a holder, or a dead one's lease. */
const MOST_CONTENTIONS = 40;

const DOCUMENT_LIMIT: SizeLimit = {
  bytes: 16 * 1024 * 1024 - HEADROOM_BYTES,
  cause: 'A document in MongoDB cannot be larger than 16 MiB.',
};

const FAULTS: Record<number, Fault> = {
  // A write conflict, a transaction that a rival has ended, and one that the server has aborted after an error.
  112: 'contention',
  11601: 'contention',
  251: 'aborted',
  11000: 'unique',
};

function faultOf(error: unknown): Fault | undefined {
  if (error instanceof ClaimTimeout) return 'lock-timeout';
  const failure = error as MongoError | undefined;
  if (typeof failure?.hasErrorLabel !== 'function') return undefined;
  const isUnreachable = /Network|ServerSelection|PoolCleared|NotConnected|TopologyClosed/.test(failure.name);
  // The driver leaves some of these unlabelled, though the primary has committed.
  const isUnconfirmed = failure.name === 'MongoWriteConcernError';
  if (isUnreachable || isUnconfirmed || failure.hasErrorLabel('UnknownTransactionCommitResult')) return 'lost';
  return (
    FAULTS[Number(failure.code)] ?? (failure.hasErrorLabel('TransientTransactionError') ? 'contention' : undefined)
  );
}

export function mongoBackend(parts: MongoParts, sessions: Sessions): Backend<MongoConnection> {
  const { db, collections } = parts;
  const tablesOf = (connection: MongoConnection): MongoTables => new MongoTables(parts, connection);

  /** A conflict has aborted the transaction, so waiting for a holder means beginning again. */
  async function beginWhenFree<T>(connection: MongoConnection, waitMs: number, take: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + waitMs;
    for (let tries = 1; ; tries++) {
      await sessions.vouch();
      connection.session.startTransaction(DURABLE);
      try {
        return await take();
      } catch (error) {
        if (faultOf(error) !== 'contention') throw error;
        await connection.rollBack();
        void sessions.reap();
        if (performance.now() >= deadline) throw new ClaimTimeout(error);
        await setTimeout(backoffMs(tries, 1, 25));
      }
    }
  }

  /** No plain insert: a duplicate key would abort the transaction. An uncommitted holder shows as a conflict. */
  async function claim(
    connection: MongoConnection,
    tables: MongoTables,
    { claims, operation, keepMs }: Opening,
  ): Promise<Map<Digest, StoredRecord>> {
    const [only, second] = claims;
    if (!only) return new Map();
    const now = await tables.now();
    const common = { operation, created_at: now, expires_at: keepMs === null ? null : now + keepMs };
    if (!second) {
      const update = { $setOnInsert: { ...common, fingerprint: only.fingerprint } };
      const before = await collections('records').findOneAndUpdate({ _id: only.id }, update, {
        session: connection.session,
        upsert: true,
      });
      return toRecords(before ? [{ id: only.id, fingerprint: before.fingerprint, result: before.result ?? null }] : []);
    }
    const ids = claims.map(({ id }) => id);
    const records = await findRecords(tables, ids);
    await tables.insert(
      'records',
      claims.flatMap(({ id, fingerprint }) => (records.has(id) ? [] : { id, ...common, fingerprint })),
    );
    return records;
  }

  return {
    version: VERSION,
    mostContentions: MOST_CONTENTIONS,
    hasSavepoints: false,
    address: () => collections('outbox').namespace,
    tables: tablesOf,
    versionOf: async () => Number((await collections('migrations').findOne({}, { sort: { _id: -1 } }))?._id ?? 0),
    migrate: () => migrate(db, collections),
    migrationSql() {
      throw new OncewardError(
        'INVALID_OPTION',
        'MongoDB has no SQL. Run `await once.migrate()` from one of your migrations.',
      );
    },

    async beginChore(connection, { access, lock, timeoutMs }) {
      if (access === 'read' || lock === 'migrations') return connection.session.startTransaction(DURABLE);
      await beginWhenFree(
        connection,
        timeoutMs,
        async () => lock && tablesOf(connection).update('locks', { id: lock }, { value: { plus: 1 } }),
      );
    },

    begin(connection, opening, savepoint) {
      async function take(): Promise<Findings> {
        const tables = tablesOf(connection);
        return readFindings(tables, opening, await claim(connection, tables, opening));
      }
      return savepoint ? take() : beginWhenFree(connection, opening.patienceMs ?? opening.waitMs, take);
    },

    async commit(connection, closing, messages, savepoint) {
      const tables = tablesOf(connection);
      await tables.put('records', closing.results);
      await writeClosing(tables, closing, messages);
      if (!savepoint) await connection.commit();
      return undefined;
    },

    undo: async (connection, _, cause) => connection.doom(cause),

    isFromIndex: async (_, violation, index) =>
      / index: (.+?) (?:collation: |dup key: )/.exec(messageOf(violation))?.[1] === index,

    sizeLimit: async () => DOCUMENT_LIMIT,
    weakSettings: () => weakSettings(db),

    faultOf(error) {
      const fault = faultOf(error);
      if (fault === 'contention') void sessions.reap();
      return fault;
    },
  };
}
