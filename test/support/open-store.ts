import { mongodbRows } from '../../dist/testing/conformance/harness/mongodb-rows.js';
import { sqlRows } from '../../dist/testing/conformance/harness/sql-rows.js';
import { loadLibrary } from './stores/libraries.js';

/** For a process of its own: the store at a harness's `address`, and a way to write to its ledger if it has one. */
export async function openStore(address) {
  if (!address.engine) {
    const [{ redisStore }, { redisClients }] = await Promise.all([
      import('onceward/redis'),
      import('./redis-clients.js'),
    ]);
    const { client, ready } = (await redisClients(address))();
    await ready;
    return { store: redisStore(client, { prefix: address.prefix }) };
  }
  const adapter = await loadLibrary(address);
  const client = adapter.connect(address.url);
  await adapter.initialized?.(client);
  const rows = address.engine === 'mongodb' ? mongodbRows(client.db) : sqlRows(address.engine, adapter.sql);
  return { store: adapter.store(client), book: rows.append };
}
