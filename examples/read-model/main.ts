import { createOnce, type OutgoingMessage, sequence, subscribe } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';
import { z } from 'zod';

// The write side keeps stock and emits revisioned events. The query side keeps a projection of them, although the
// network between the two repeats, reorders and delays.

const warehouse = createOnce({ name: 'warehouse', store: sqliteStore(':memory:') });
await warehouse.migrate();
await warehouse.transaction((tx) =>
  tx.exec('create table stock (sku text primary key, units integer, revision integer)'),
);

const move = warehouse.atomic('move', {
  input: z.object({ id: z.string(), sku: z.string(), units: z.int() }),
  key: (movement) => movement.id,
  handle: ({ sku, units }, { tx, emit }) => {
    const revision = tx
      .prepare(
        `insert into stock values (?, ?, 1) on conflict do update set units = units + excluded.units, revision = revision + 1
         returning revision`,
      )
      .pluck()
      .get(sku, units);
    emit('stock.moved', { sku, revision, units }, { orderBy: sku });
  },
});

const catalogue = createOnce({ name: 'catalogue', store: sqliteStore(':memory:') });
await catalogue.migrate();
await catalogue.transaction((tx) =>
  tx.exec('create table availability (sku text primary key, units integer, history text, revision integer)'),
);

const project = catalogue.atomic('project', {
  input: z.object({ sku: z.string(), revision: z.int(), units: z.int() }),
  // No key: the revision on the projection's own row tells a repeat, and a gap.
  guard: sequence({
    entity: (event) => event.sku,
    number: (event) => event.revision,
    column: { table: 'availability', id: 'sku', name: 'revision' },
  }),
  handle: ({ sku, units }, { tx }) => {
    tx.prepare(
      `insert into availability (sku, units, history) values (?, ?, ?)
       on conflict do update set units = units + excluded.units, history = history || ' ' || excluded.history`,
    ).run(sku, units, units > 0 ? `+${units}` : String(units));
  },
});

const movements = Object.entries({ bolt: [100, -30, -5, 20], nut: [50, -10] }).flatMap(([sku, changes]) =>
  changes.map((units, index) => ({ id: `${sku}-${index + 1}`, sku, units })),
);
for (const movement of movements) await move(movement);

const sent: OutgoingMessage[] = [];
await new Promise<void>((resolve, reject) => {
  warehouse.relay((message) => sent.push(message) === movements.length && resolve()).catch(reject);
});
await warehouse.close();

async function deliver(title: string, messages: OutgoingMessage[]): Promise<void> {
  console.log(title);
  await (await catalogue.consume(messages, project)).done;
  const rows = await catalogue.transaction((tx) =>
    tx.prepare<[], Record<string, unknown>>('select * from availability order by sku').all(),
  );
  for (const { sku, units, history, revision } of rows)
    console.log(`  ${sku}: ${units} units at revision ${revision} (${history})`);
  for (const { entity, needs, waiting } of (await catalogue.admin.gaps.list()).items) {
    console.log(`  gap: ${waiting} events of ${entity} wait for revision ${needs}`);
  }
}

let repeats = 0;
subscribe('outcome', ({ status }) => status === 'stale' && repeats++);
const isDelayed = ({ body }: OutgoingMessage): boolean => body.includes('"sku":"bolt","revision":2');
await deliver('Backwards, with one event delayed:', sent.filter((message) => !isDelayed(message)).reverse());
await deliver('The delayed event arrives:', sent.filter(isDelayed));
await deliver('Everything arrives again:', sent);
console.log(`${repeats} repeats were dropped.`);
await catalogue.close();
