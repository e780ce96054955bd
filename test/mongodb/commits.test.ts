import { randomUUID } from 'node:crypto';
import { MongoClient } from 'mongodb';
import { Rejection } from 'onceward';
import { mongodbStore } from 'onceward/mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';
import { coded } from '../support/waiting.js';

const harness = storeHarness('mongodb', 'mongodb');

test('`withTransaction` cannot commit after a failed call, and says why', async () => {
  const { define, db, book, ledger } = await setUp(harness);
  const op = define({ handle: (m, { tx }) => book(tx, m.id).then(() => Promise.reject(new Rejection('no'))) });
  const swallowing = db.client.withSession((session) =>
    session.withTransaction((tx) => op({ id: 'a' }, { tx }).catch(() => {})),
  );
  await expect(swallowing).rejects.toMatchObject(coded('TRANSACTION_ABORTED'));
  expect(await ledger()).toEqual([]);
});

test('a commit whose write concern fails is unknown, not failed', async () => {
  const { url, replica, ledger } = await setUp(harness);
  const appName = randomUUID();
  const client = new MongoClient(url, { appName });
  onTestFinished(() => client.close());
  const once = replica({ store: mongodbStore(client.db()) });
  const writeConcernError = { code: 100, errmsg: 'Not enough data-bearing nodes' };
  const committing = once.transaction(async (session) => {
    await client.db().collection('ledger').insertOne({ entry: 'a' }, { session });
    await client.db('admin').command({
      configureFailPoint: 'failCommand',
      mode: { times: 1 },
      data: { failCommands: ['commitTransaction'], appName, writeConcernError },
    });
  });
  await expect(committing).rejects.toMatchObject(coded('COMMIT_UNKNOWN'));
  expect(await ledger()).toEqual(['a']);
});
