import type { Collection, Db, Document, IndexDescription, TransactionOptions } from 'mongodb';
import { CHORE_LOCKS } from '../transactional/backend.js';
import type { Table } from '../transactional/tables.js';

export type Name = Table | 'counters' | 'holders';
export type Ours = Collection<Document & { _id: string | number }>;
export type Collections = (name: Name) => Ours;

/** Whatever the application's client has: a commit that a failover can undo would lose effects. */
export const DURABLE = {
  readPreference: 'primary',
  writeConcern: { w: 'majority' },
} as const satisfies TransactionOptions;

const AS_WRITTEN = {
  promoteBuffers: true,
  promoteLongs: true,
  promoteValues: true,
  useBigInt64: false,
  raw: false,
  ignoreUndefined: false,
};

export function collectionsOf(db: Db, prefix: string): Collections {
  const known = new Map<Name, Ours>();
  return (name) => {
    const collection = known.get(name) ?? db.collection(prefix + name, { readPreference: 'primary', ...AS_WRITTEN });
    known.set(name, collection);
    return collection;
  };
}

const INDEXES: Record<Name, IndexDescription[]> = {
  migrations: [],
  records: [{ key: { expires_at: 1 } }],
  horizons: [],
  runs: [{ key: { operation: 1, due_at: 1 } }],
  parked: [
    { key: { digest: 1 }, unique: true },
    { key: { lane: 1, place: 1, _id: 1 } },
    { key: { record_id: 1 } },
    { key: { application: 1, reason: 1, consumer: 1, _id: 1 } },
    { key: { application: 1, consumer: 1, due_at: 1, turn: 1, _id: 1, reason: 1 } },
    { key: { application: 1, consumer: 1, awaits: 1, turn: 1, _id: 1 } },
  ],
  sightings: [],
  positions: [],
  outbox: [{ key: { application: 1, due_at: 1, _id: 1 } }, { key: { stream: 1, sequence: 1 } }],
  streams: [],
  producers: [],
  relays: [],
  counts: [{ key: { span: 1, starts_at: 1 } }],
  locks: [],
  fence: [],
  counters: [],
  holders: [],
};

export const VERSION = 1;
const NAMESPACE_EXISTS = 48;

/** Every step may be repeated, also by several processes at once. */
export async function migrate(db: Db, collections: Collections): Promise<void> {
  for (const [name, indexes] of Object.entries(INDEXES)) {
    const collection = collections(name as Name);
    await db
      .createCollection(collection.collectionName)
      .catch((error) => error.code === NAMESPACE_EXISTS || Promise.reject(error));
    if (indexes.length > 0) await collection.createIndexes(indexes);
  }
  const seed = (name: Name, _id: string | number): Promise<unknown> =>
    collections(name).updateOne(
      { _id },
      { $setOnInsert: { value: 0 } },
      { upsert: true, writeConcern: DURABLE.writeConcern },
    );
  await Promise.all([
    seed('fence', 1),
    seed('counters', 'parked'),
    seed('counters', 'outbox'),
    ...CHORE_LOCKS.map((lock) => seed('locks', lock)),
  ]);
  await seed('migrations', VERSION);
}
