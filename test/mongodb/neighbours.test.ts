import { MongoClient } from 'mongodb';
import { mongodbStore } from 'onceward/mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';

test('a message that is emitted in another store’s transaction goes to its own store', async () => {
  const { url, replica } = await setUp(storeHarness('mongodb', 'mongodb'));
  const client = new MongoClient(url);
  onTestFinished(() => client.close());
  const [one, other] = ['onceward_', 'other_'].map((prefix) =>
    replica({ store: mongodbStore(client.db(), { prefix }) }),
  );
  await other.migrate();
  await one.transaction((tx) => other.emit(tx, 'mailed', 1));
  const topics = async (once) => (await once.admin.outbox.list()).items.map(({ topic }) => topic);
  expect([await topics(one), await topics(other)]).toEqual([[], ['mailed']]);
});
