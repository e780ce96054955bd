import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { programs } from './install.js';
import { dataFolder, freePort, restartable, startDaemon } from './process.js';

/** A replica set of one node, unless it `isStandalone`. */
export async function startMongo({ isStandalone = false } = {}) {
  const folder = dataFolder('mongodb');
  const port = await freePort();
  const host = `127.0.0.1:${port}`;
  const args = [
    '--dbpath',
    folder,
    '--bind_ip',
    '127.0.0.1',
    '--port',
    String(port),
    '--nounixsocket',
    '--quiet',
    '--wiredTigerCacheSizeGB',
    '1',
  ];
  if (!isStandalone) args.push('--replSet', 'test', '--setParameter', 'enableTestCommands=1');

  async function isWritable() {
    const client = new MongoClient(`mongodb://${host}/?directConnection=true`, { serverSelectionTimeoutMS: 200 });
    try {
      const admin = client.db('admin');
      const { isWritablePrimary, isreplicaset } = await admin.command({ hello: 1 });
      if (isreplicaset) await admin.command({ replSetInitiate: { _id: 'test', members: [{ _id: 0, host }] } });
      if (!isWritablePrimary) throw new Error('not yet the primary');
    } finally {
      await client.close();
    }
  }
  const launch = () => startDaemon(join(programs('mongodb'), 'mongod'), args, {}, isWritable);
  return { url: `mongodb://${host}`, ...(await restartable(folder, launch)) };
}
