import { type ClientSession, type Db, type Document, ObjectId, UUID } from 'mongodb';
import type { Column, Gate, Position } from '../../core/guard.js';
import { missingRowName } from '../transactional/missing-rows.js';
import type { RowChange } from '../transactional/tables.js';
import type { Collections } from './collections.js';

// Positions that are kept in a field of the application's own documents.

interface Within {
  readonly session: ClientSession;
}

/** This many hex digits name the lock for a missing document, so that the locks stay few. */
const LOCK_DIGITS = 4;

/** An entity is text, and its document's id may be of any type that the text can stand for. */
function spellings({ entity: [id = ''] }: Gate): unknown[] {
  const all: unknown[] = [id];
  if (/^-?\d{1,18}$/.test(id)) all.push(BigInt(id));
  if (/^[\da-f]{24}$/i.test(id)) all.push(new ObjectId(id));
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id)) all.push(new UUID(id));
  return all;
}

const valueAt = (document: Document, path: string): unknown =>
  path.split('.').reduce((value, step) => value?.[step], document);

/** The document that each gate means. The same text goes before an equal number. */
async function findDocuments(
  db: Db,
  within: Within,
  { table, id, name }: Column,
  gates: readonly Gate[],
): Promise<Map<string, Document>> {
  const options = { ...within, projection: { [id]: 1, [name]: 1 }, promoteBuffers: false, raw: false };
  const documents = await db
    .collection(table)
    .find({ [id]: { $in: gates.flatMap(spellings) } }, options)
    .toArray();
  const tagged = (value: unknown): string => `${typeof value === 'string'} ${value}`;
  const byId = new Map(documents.map((document) => [tagged(valueAt(document, id)), document]));
  return new Map(
    gates.flatMap((gate) => {
      const document = spellings(gate)
        .map((each) => byId.get(tagged(each)))
        .find(Boolean);
      return document ? [[gate.id, document]] : [];
    }),
  );
}

export async function readDocuments(
  db: Db,
  within: Within,
  column: Column,
  gates: readonly Gate[],
): Promise<Map<string, Position>> {
  const positions = new Map<Document, Position>();
  return new Map(
    Array.from(await findDocuments(db, within, column, gates), ([gate, document]) => {
      const value = valueAt(document, column.name) ?? null;
      const position = positions.get(document) ?? { value: value === null ? null : String(value), fingerprint: null };
      positions.set(document, position);
      return [gate, position];
    }),
  );
}

/** Two writers of one document conflict by themselves. Those of a missing one need something else to conflict on. */
export async function lockDocuments(
  { db, collections }: { db: Db; collections: Collections },
  within: Within,
  column: Column,
  gates: readonly Gate[],
): Promise<Map<string, Position>> {
  const found = await readDocuments(db, within, column, gates);
  const locks = gates.flatMap((gate) => {
    const _id = missingRowName(column, gate).slice(0, LOCK_DIGITS);
    return found.has(gate.id) ? [] : { updateOne: { filter: { _id }, update: { $inc: { touches: 1 } }, upsert: true } };
  });
  if (locks.length > 0) await collections('locks').bulkWrite(locks, within);
  return found;
}

export async function writeDocuments(
  db: Db,
  within: Within,
  column: Column,
  changes: readonly RowChange[],
): Promise<boolean> {
  const documents = await findDocuments(
    db,
    within,
    column,
    changes.map(({ gate }) => gate),
  );
  if (documents.size < changes.length) return false;
  const writes = changes.map(({ gate, value }) => {
    const number = Number.isSafeInteger(Number(value)) ? Number : BigInt;
    const update = { $set: { [column.name]: gate.rule.kind === 'transition' ? value : number(value) } };
    return { updateOne: { filter: { _id: documents.get(gate.id)?._id }, update } };
  });
  await db.collection(column.table).bulkWrite(writes, within);
  return true;
}
