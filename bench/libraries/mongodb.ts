import { type ClientSession, MongoClient } from 'mongodb';
import { mongodbStore } from 'onceward/mongodb';
import { POOL_SIZE } from '../contender.js';
import { totalsOf } from '../handlers.js';
import type { Message } from '../workload.js';
import type { OpenLibrary } from './library.js';

const entryOf = ({ id, account, amount }: Message): object => ({ message: id, account, amount });

export const open: OpenLibrary = (url, use) => {
  const client = new MongoClient(url, { maxPoolSize: POOL_SIZE });
  const db = client.db();
  const accounts = db.collection<{ _id: number; balance: number }>('accounts');
  const processed = db.collection<{ _id: string }>('processed');
  const ledger = db.collection('ledger');
  return use<ClientSession>({
    store: () => mongodbStore(db),
    transaction: (work) => client.withSession((session) => session.withTransaction(work)),
    claim: async (session, _id) =>
      (await processed.updateOne({ _id }, { $setOnInsert: { _id } }, { upsert: true, session })).upsertedCount === 1,
    async bookOne(session, message) {
      await accounts.updateOne({ _id: message.account }, { $inc: { balance: -message.amount } }, { session });
      await ledger.insertOne(entryOf(message), { session });
    },
    async bookMany(session, messages) {
      const updates = [...totalsOf(messages)].map(([_id, balance]) => ({
        updateOne: { filter: { _id }, update: { $inc: { balance } } },
      }));
      await accounts.bulkWrite(updates, { session });
      await ledger.insertMany(messages.map(entryOf), { session });
    },
    close: () => client.close(),
  });
};
