import type { Digest } from '../../../core/digest.js';
import { advanced, type Gate, judge, type Position } from '../../../core/guard.js';
import type { ConsumerName } from '../../../core/parking.js';
import type { Chores } from '../database.js';
import { gateOf, raisePosition, readPositions } from '../positions.js';
import { idsOf, type Row, type Tables } from '../tables.js';
import { PARKING_WRITE } from './write.js';

// An early message waits with its entity in `awaits`. Nobody has to signal it: it is released by comparing what it
// needs with where the entity is now, so its parking cannot race with its predecessor's commit.
// A discarded message of a sequence waits likewise, as an empty row, and moves the position on when its turn comes.

const ENTITIES_AT_A_TIME = 200;
const RELEASED_PER_ENTITY = 256;
const PAGE = 2 * RELEASED_PER_ENTITY;

/** Makes due the waiting messages of `entities`, or of all, whose turn has come. Returns whether any were waiting. */
export async function releaseWaiting(
  database: Chores,
  name: ConsumerName,
  entities: readonly Digest[] | undefined,
): Promise<boolean> {
  let wereWaiting = false;
  const rest = entities && [...entities];
  for (let after = ''; rest?.length !== 0; ) {
    const page = rest?.splice(0, ENTITIES_AT_A_TIME);
    // Looked at without the lock first, since most of the time nothing has changed.
    const { waiting, ready } = await database.chore({ access: 'read' }, async (tables) => {
      const waiting = page ?? (await waitingEntities(tables, name, after));
      return { waiting, ready: await whoseTurn(tables, name, waiting) };
    });
    wereWaiting ||= waiting.length > 0;
    if (ready.length > 0) await database.chore(PARKING_WRITE, (tables) => release(tables, ready));
    if (!rest && waiting.length < ENTITIES_AT_A_TIME) break;
    after = waiting.at(-1) ?? '';
  }
  return wereWaiting;
}

async function waitingEntities(tables: Tables, name: ConsumerName, after: string): Promise<Digest[]> {
  const selection = { columns: ['awaits'], isDistinct: true, orderBy: ['awaits'], limit: ENTITIES_AT_A_TIME };
  return (await tables.find('parked', { ...name, awaits: { above: after } }, selection)).map(({ awaits }) =>
    String(awaits),
  );
}

/** Each entity's messages in their order. Of a long sequence only the start is read. */
async function waitingFor(tables: Tables, name: ConsumerName, entities: readonly Digest[]): Promise<Row[]> {
  const selection = { columns: ['id', 'reason', 'gate', 'awaits'], orderBy: ['awaits', 'turn', 'id'] };
  const rows = await tables.find('parked', { ...name, awaits: { among: entities }, turn: null }, selection);
  for (let rest = entities; rest.length > 0; ) {
    const page = await tables.find(
      'parked',
      { ...name, awaits: { among: rest }, turn: { not: null } },
      { ...selection, limit: PAGE },
    );
    const last = String(page.at(-1)?.awaits);
    // An entity that the end of the page has cut short starts the next.
    const isCut = page.length === PAGE && page.at(-RELEASED_PER_ENTITY)?.awaits !== last;
    rows.push(...page.filter(({ awaits }) => !isCut || awaits !== last));
    rest = page.length < PAGE ? [] : rest.filter((entity) => (isCut ? entity >= last : entity > last));
  }
  return rows;
}

/** A whole run of a sequence goes at once, or a long one would never catch up with what goes on arriving. */
async function whoseTurn(tables: Tables, name: ConsumerName, entities: readonly Digest[]): Promise<Row[]> {
  const waiting = await waitingFor(tables, name, entities);
  const gates = waiting.map(gateOf);
  const positions = await readPositions(tables, gates);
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

async function release(tables: Tables, ready: readonly Row[]): Promise<void> {
  for (const row of ready) {
    if (row.reason !== 'discarded') continue;
    const gate = gateOf(row);
    // It stays until the entity has a row to carry the position, unless that row can never be read.
    if ((await tables.tryRows(() => raisePosition(tables, gate, advanced(gate.rule)))) === false) continue;
    await tables.remove('parked', { id: Number(row.id) });
  }
  const early = { id: { among: idsOf(ready) }, awaits: { not: null }, reason: 'early' };
  await tables.update('parked', early, { awaits: null, due_at: await tables.now() });
}
