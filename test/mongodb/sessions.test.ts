import type { ClientSession } from 'mongodb';
import mongoose from 'mongoose';
import { createOnce, Rejection } from 'onceward';
import { mongodbStore } from 'onceward/mongodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ownServer } from '../conformance/kill.js';
import { startMongo } from '../servers/mongodb.js';
import { setUp, storeHarness } from '../support/databases.js';
import { MODES } from '../support/modes.js';
import { coded } from '../support/waiting.js';

const harness = storeHarness('mongodb', 'mongodb');

test('a standalone server is refused, with the way to make it a replica set', async () => {
  const { url } = await ownServer(() => startMongo({ isStandalone: true }));
  const { store, db } = await storeHarness('mongodb', 'mongodb', { host: url }).create();
  const once = createOnce({ name: 'shop', store: store(), logger: false, cleanup: false });
  onTestFinished(() => once.close());
  const handle = async (_, { tx }) => void (await db.collection('ledger').insertOne({}, { session: tx }));
  const op = once.atomic('book', { key: (m) => m.id, handle });
  const refusal = { ...coded('NO_TRANSACTIONS'), message: expect.stringContaining('--replSet') };
  await expect(once.migrate()).rejects.toMatchObject(refusal);
  await expect(op({ id: 'a' })).rejects.toMatchObject(refusal);
  await expect(once.transaction((tx) => handle({}, { tx }))).rejects.toMatchObject(refusal);
  expect(await db.collections()).toEqual([]);
});

test('a session kept from one handler is refused, and does not disturb the next transaction', async () => {
  const { define, db, book, ledger } = await setUp(harness);
  const collection = db.collection('ledger');
  let kept: ClientSession;
  async function handle(m, { tx }) {
    const session = kept;
    kept = tx;
    await book(tx, m.id);
    if (!session) return;
    for (const late of [
      () => collection.insertOne({ entry: 'late' }, { session }),
      () => collection.bulkWrite([{ deleteMany: { filter: {} } }], { session }),
      () => collection.find({}, { session }).toArray(),
      () => db.command({ delete: 'ledger', deletes: [{ q: {}, limit: 0 }] }, { session }),
    ])
      await expect(async () => late()).rejects.toThrow('a transaction that has ended');
  }
  const op = define({ handle });
  await op({ id: 'a' });
  await op({ id: 'b' });
  expect(await ledger()).toEqual(['a', 'b']);
});

describe('Mongoose', () => {
  async function start() {
    const context = await setUp(harness);
    const connection = await mongoose.createConnection(context.url).asPromise();
    onTestFinished(() => connection.close());
    const Entry = connection.model('Entry', new mongoose.Schema({ entry: String, position: Number }), 'ledger');
    await Entry.init();
    const app = context.replica({ store: mongodbStore(connection.getClient().db()) });
    async function write(session) {
      await Entry.create([{ entry: 'created', position: 1 }], { session });
      await new Entry({ entry: 'saved', position: 2 }).save({ session });
      await Entry.insertMany([{ entry: 'inserted', position: 3 }], { session });
      await Entry.updateOne({ position: 4 }, { entry: 'upserted' }, { session, upsert: true });
      // A document remembers the session that found it.
      const found = await Entry.findOne({ position: 1 }).session(session);
      await found.set('entry', 'changed').save();
    }
    return { ...context, connection, app, write, written: ['changed', 'saved', 'inserted', 'upserted'] };
  }

  test('writes with `session: tx` roll back and commit with the record', async () => {
    const { define, app, write, written, ledger, count } = await start();
    const state = async () => [await ledger(), await count('onceward_records')];
    let failure: Error | undefined = new Error('bug');
    async function handle(_, { tx }) {
      await write(tx);
      expect(await state()).toEqual([[], 0]);
      if (failure) throw failure;
    }
    const op = define({ handle }, app);
    await expect(op({ id: 'a' })).rejects.toBe(failure);
    expect(await state()).toEqual([[], 0]);
    failure = undefined;
    expect((await op.attempt({ id: 'a' })).status).toBe('applied');
    expect((await op.attempt({ id: 'a' })).status).toBe('replayed');
    expect(await state()).toEqual([written, 1]);
  });

  test('a call joins connection.transaction(), and shares its fate', async () => {
    const { define, app, connection, write, written, ledger, count } = await start();
    const op = define({ handle: (_, { tx }) => write(tx) }, app);
    const failure = new Error('after the call');
    const failing = connection.transaction((tx) => op({ id: 'a' }, { tx }).then(() => Promise.reject(failure)));
    await expect(failing).rejects.toBe(failure);
    expect([await ledger(), await count('onceward_records')]).toEqual([[], 0]);
    await connection.transaction((tx) => op({ id: 'a' }, { tx }));
    expect([(await op.attempt({ id: 'a' })).status, await ledger()]).toEqual(['replayed', written]);
  });

  test('a document that outlives its handler cannot write through that session', async () => {
    const { define, app, connection, write, written, ledger } = await start();
    let kept: mongoose.Document;
    async function handle(_, { tx }) {
      await write(tx);
      kept = await connection.model('Entry').findOne({ position: 1 }).session(tx);
    }
    await define({ handle }, app)({ id: 'a' });
    kept.set('entry', 'late');
    await expect(kept.save()).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
    await expect(kept.deleteOne()).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
    await expect(kept.updateOne({ entry: 'late' })).rejects.toMatchObject(coded('TRANSACTION_ENDED'));
    expect(await ledger()).toEqual(written);
    await kept.save({ session: null });
    expect(await ledger()).toEqual(['late', ...written.slice(1)]);
  });
});

describe('a duplicate key that the handler swallows', () => {
  async function start(mode?) {
    const context = await setUp(harness, mode);
    async function swallow(tx) {
      await context.book(tx, 'before');
      await expect(context.rows.fail(tx)).rejects.toMatchObject({ code: 11000 });
    }
    const state = async () => [await context.ledger(), await context.count('onceward_records')];
    return { ...context, swallow, state };
  }

  describe.each(MODES)('in %s mode', (mode) => {
    test.each([
      ['returns nothing', () => undefined],
      ['returns a value', () => 'value'],
      ['writes on', (write) => write()],
      ['swallows the next error too', (write) => write().catch(() => {})],
    ])('is no commit if it %s', async (_, goOn) => {
      const { define, book, swallow, state } = await start(mode);
      const handle = (_, { tx }) => swallow(tx).then(() => goOn(() => book(tx, 'after')));
      await expect(define({ handle })({ id: 'a' })).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
      expect(await state()).toEqual([[], 0]);
    });
  });

  test('may become a Rejection, which keeps none of the writes', async () => {
    const { define, swallow, ledger } = await start();
    const op = define({ handle: (_, { tx }) => swallow(tx).then(() => Promise.reject(new Rejection('taken'))) });
    await expect(op({ id: 'a' })).rejects.toBeInstanceOf(Rejection);
    expect(await ledger()).toEqual([]);
  });

  test('is no commit in once.transaction(), nor in the caller’s own transaction', async () => {
    const { define, once, begin, swallow, state } = await start();
    await expect(once.transaction(swallow)).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
    const { tx, end } = await begin();
    const call = define({ handle: (_, { tx }) => swallow(tx) })({ id: 'a' }, { tx });
    await expect(call.then(() => end('commit'))).rejects.toThrow(/aborted|rolled the transaction back/);
    expect(await state()).toEqual([[], 0]);
  });
});
