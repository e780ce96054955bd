import { describe, expect, test } from 'vitest';
import { pgHarness, setUp } from '../support/databases.js';

const unsent = async (once) =>
  (await once.admin.outbox.list()).items.map(({ topic, sequence }) => `${topic} ${sequence}`);

describe.each([
  ['the same store', (own) => own],
  ['another store on the same tables', (_, store) => store()],
  ['another prefix', (_, store) => store({ prefix: 'other_' })],
  ['another schema', (_, store) => store({ schema: 'other' })],
])('a second application with %s', (_, storeOf) => {
  async function start() {
    const { replica, store, define } = await setUp(pgHarness());
    const own = store();
    const [shop, mailer] = [replica({ store: own }), replica({ name: 'mailer', store: storeOf(own, store) })];
    await mailer.migrate();
    return { shop, mailer, define };
  }

  test('keeps the messages that it emits in the first one’s transaction', async () => {
    const { shop, mailer, define } = await start();
    const mail = define({ handle: (_, { emit }) => void emit('mailed', 1, { orderBy: 'a' }) }, mailer);
    async function handle(m, { tx, emit }) {
      emit('ordered', 1, { orderBy: 'a' });
      await mail(m, { tx });
      await mailer.emit(tx, 'mailed', 2, { orderBy: 'a' });
      emit('ordered', 2, { orderBy: 'a' });
    }
    await define({ handle }, shop)({ id: 1 });
    expect(await unsent(shop)).toEqual(['ordered 1', 'ordered 2']);
    expect(await unsent(mailer)).toEqual(['mailed 1', 'mailed 2']);
  });

  test('loses them with that transaction, or with a savepoint in it', async () => {
    const { shop, mailer } = await start();
    const failing = shop.transaction((tx) => mailer.emit(tx, 'failed', 1).then(() => Promise.reject(new Error('no'))));
    await expect(failing).rejects.toThrow('no');
    await shop.transaction(async (tx) => {
      await tx.query('savepoint s');
      await mailer.emit(tx, 'undone', 1);
      await tx.query('rollback to s');
      await mailer.emit(tx, 'kept', 1, { orderBy: 'a' });
    });
    expect([await unsent(shop), await unsent(mailer)]).toEqual([[], ['kept 1']]);
  });
});

test('a stream keeps its order when two stores on the same tables emit to it in one transaction', async () => {
  const { once, replica, define } = await setUp(pgHarness());
  const other = replica();
  const ids = await define({
    handle: async (_, { tx, emit }) => [emit('t', 1, { orderBy: 'a' }), await other.emit(tx, 't', 2, { orderBy: 'a' })],
  })({ id: 1 });
  expect((await once.admin.outbox.list()).items.map(({ messageId }) => messageId)).toEqual(ids);
});

test('a message that could only overtake its stream, by way of a store on other tables, is refused', async () => {
  const { once, replica, store, define } = await setUp(pgHarness());
  const mailer = replica({ name: 'mailer', store: store({ prefix: 'other_' }) });
  await mailer.migrate();
  const between = define({ handle: (m, { tx }) => once.emit(tx, 't', 2, { orderBy: m.stream }) }, mailer);
  const outer = define({
    async handle(m, { tx, emit }) {
      emit('t', 1, { orderBy: 'a' });
      await between(m, { tx });
    },
  });
  await expect(outer({ id: 1, stream: 'a' })).rejects.toThrow('would overtake');
  expect(await unsent(once)).toEqual([]);
  await outer({ id: 2, stream: 'b' });
  expect(await unsent(once)).toEqual(['t 1', 't 1']);
});
