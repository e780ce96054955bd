import type { Digest } from '../../../core/digest.js';
import { advanced, type Gate, judge, type Position } from '../../../core/guard.js';
import type { ConsumerName, Gap } from '../../../core/parking.js';
import { lockRows, readRows, writeRows } from '../business-rows.js';
import type { Chores } from '../database.js';
import type { Dialect } from '../dialect.js';
import type { Queryable, Row } from '../driver.js';
import { marks, toDigest } from '../fragments.js';
import { readJson } from '../json-columns.js';
import { PARKING_WRITE } from './write.js';

// An early message waits with its entity in `awaits`. Nobody has to signal it: it is released by comparing what it
// needs with where the entity is now, so its parking cannot race with its predecessor's commit.
// A discarded message of a sequence waits likewise, as an empty row, and moves the position on when its turn comes.

const ENTITIES_AT_A_TIME = 200;
const RELEASED_PER_ENTITY = 256;

const gateOf = (row: Row): Gate => readJson<Gate>(row.gate) as Gate;

/** Makes due the waiting messages of `entities`, or of all, whose turn has come. Returns whether any were waiting. */
export async function releaseWaiting(
  database: Chores,
  name: ConsumerName,
  entities: readonly Digest[] | undefined,
): Promise<boolean> {
  const { dialect } = database;
  let wereWaiting = false;
  const rest = entities && [...entities];
  for (let after = ''; rest?.length !== 0; ) {
    const page = rest?.splice(0, ENTITIES_AT_A_TIME);
    // Looked at without the lock first, since most of the time nothing has changed.
    const { waiting, ready } = await database.chore({ access: 'read' }, async (db) => {
      const waiting = page ?? (await waitingEntities(db, dialect, name, after, ENTITIES_AT_A_TIME));
      return { waiting, ready: await whoseTurn(db, dialect, name, waiting) };
    });
    wereWaiting ||= waiting.length > 0;
    if (ready.length > 0) await database.chore(PARKING_WRITE, (db) => release(db, dialect, ready));
    if (!rest && waiting.length < ENTITIES_AT_A_TIME) break;
    after = waiting.at(-1) ?? '';
  }
  return wereWaiting;
}

async function waitingEntities(
  db: Queryable,
  dialect: Dialect,
  name: ConsumerName,
  after: string,
  limit: number,
): Promise<Digest[]> {
  const rows = await db.query(
    `select distinct awaits from ${dialect.table('parked')} where application = ? and consumer = ? and awaits > ? order by awaits limit ?`,
    [name.application, name.consumer, after, limit],
  );
  return rows.map(({ awaits }) => String(awaits));
}

/** A whole run of a sequence goes at once, or a long one would never catch up with what goes on arriving. */
async function whoseTurn(
  db: Queryable,
  dialect: Dialect,
  name: ConsumerName,
  entities: readonly Digest[],
): Promise<Row[]> {
  if (entities.length === 0) return [];
  const waiting = await db.query(
    `select id, reason, gate from (
       select id, reason, gate, turn, row_number() over (partition by awaits order by turn, id) as nth from ${dialect.table('parked')}
       where application = ? and consumer = ? and awaits in (${marks(entities.length)})
     ) waiting where nth <= ${RELEASED_PER_ENTITY} or turn is null order by nth`,
    [name.application, name.consumer, ...entities],
  );
  const gates = waiting.map(gateOf);
  const positions = await readPositions(db, dialect, gates);
  const reached = new Map<Digest, Position>();
  return waiting.filter((row, index) => {
    const { id, rule } = gates[index] as Gate;
    const position = positions.get(id);
    // If its position cannot be read or understood, running the message will show why.
    if (!position || (rule.kind === 'sequence' && !/^-?\d+$/.test(position.value ?? '0'))) return true;
    // A discarded message may move only the real position.
    const judgement = judge(rule, (row.reason === 'early' && reached.get(id)) || position, null);
    if (judgement === 'run' && rule.kind === 'sequence') reached.set(id, { value: advanced(rule), fingerprint: null });
    return judgement !== 'early';
  });
}

async function release(db: Queryable, dialect: Dialect, ready: readonly Row[]): Promise<void> {
  const parked = dialect.table('parked');
  const early = dialect.integers(ready.flatMap((row) => (row.reason === 'early' ? Number(row.id) : [])));
  for (const row of ready) {
    if (row.reason !== 'discarded') continue;
    const gate = gateOf(row);
    // It stays until the entity has a row to carry the position, unless that row can never be read.
    if ((await tryRows(db, () => raisePosition(db, dialect, gate, advanced(gate.rule)))) === false) continue;
    await db.query(`delete from ${parked} where id = ?`, [String(row.id)]);
  }
  await db.query(
    `update ${parked} set awaits = null, due_at = ${dialect.now} where awaits is not null and reason = 'early' and id ${dialect.amongIntegers}`,
    [early],
  );
}

/** Returns false if the position is in a column, and its row is missing. */
export async function raisePosition(db: Queryable, dialect: Dialect, gate: Gate, value: string): Promise<boolean> {
  const { column, id } = gate;
  if (column) {
    const current = (await lockRows(db, dialect, column, [gate])).get(id)?.value ?? null;
    return current !== null && BigInt(current) >= BigInt(value) ? true : writeRows(db, column, [{ gate, value }]);
  }
  await db.query(
    `insert into ${dialect.table('positions')} as known (id, value) values (?, ?)
     on conflict (id) do update set value = excluded.value, fingerprint = null
     where known.value is null or cast(known.value as bigint) < cast(excluded.value as bigint)`,
    [id, value],
  );
  return true;
}

/** Leaves out the gates whose table cannot be read. */
async function readPositions(db: Queryable, dialect: Dialect, gates: readonly Gate[]): Promise<Map<Digest, Position>> {
  const positions = new Map<Digest, Position>();
  const byPlace = new Map<string | undefined, Map<Digest, Gate>>();
  for (const gate of gates) {
    const place: string | undefined = JSON.stringify(gate.column);
    byPlace.set(place, (byPlace.get(place) ?? new Map()).set(gate.id, gate));
  }
  for (const together of byPlace.values()) {
    const asked = [...together.values()];
    const column = asked[0]?.column;
    const read = async (some: readonly Gate[]): Promise<boolean> => {
      const found = column
        ? await tryRows(db, () => readRows(db, column, some))
        : await readOwn(db, dialect, [...together.keys()]);
      if (found) for (const { id } of some) positions.set(id, found.get(id) ?? { value: null, fingerprint: null });
      return found !== undefined;
    };
    // One id that its column cannot take fails the whole query.
    if (!(await read(asked))) for (const gate of asked) await read([gate]);
  }
  return positions;
}

async function readOwn(db: Queryable, dialect: Dialect, ids: readonly Digest[]): Promise<Map<Digest, Position>> {
  const rows = await db.query(
    `select id, value from ${dialect.table('positions')} where id in (${marks(ids.length)})`,
    ids,
  );
  return new Map(rows.map(({ id, value }) => [toDigest(id), { value: value as string | null, fingerprint: null }]));
}

/** The application may have dropped its table, and that must not pass for an outage of the store. */
async function tryRows<T>(db: Queryable, read: () => Promise<T>): Promise<T | undefined> {
  await db.script('savepoint onceward_rows');
  const result = await read().catch(() => db.script('rollback to savepoint onceward_rows').then(() => undefined));
  await db.script('release savepoint onceward_rows');
  return result;
}

export function listGaps(database: Chores, application: string, after: string, limit: number): Promise<Gap[]> {
  const { dialect } = database;
  const parked = dialect.table('parked');
  const ofEntity = `from ${parked} other where other.application = first.application and other.consumer = first.consumer
    and other.awaits = first.awaits and other.reason = 'early'`;
  return database.chore({ access: 'read' }, async (db) => {
    const firsts = await db.query(
      `select id, consumer, detail, gate, (select count(*) ${ofEntity}) as waiting, (select min(parked_at) ${ofEntity}) as since
       from ${parked} first where application = ? and awaits is not null and id > ?
       and id = (select other.id ${ofEntity} order by other.turn, other.id limit 1) order by id limit ?`,
      [application, after, limit],
    );
    const positions = await readPositions(db, dialect, firsts.map(gateOf));
    return firsts.map((row) => {
      const { id, entity, rule } = gateOf(row);
      return {
        id: String(row.id),
        consumer: String(row.consumer),
        operation: String(readJson<{ operation: string }>(row.detail)?.operation),
        entity,
        position: positions.get(id)?.value ?? undefined,
        needs: rule.kind === 'transition' ? rule.from : [rule.kind === 'sequence' ? rule.previous : rule.number],
        waiting: Number(row.waiting),
        since: new Date(Number(row.since)),
      };
    });
  });
}
