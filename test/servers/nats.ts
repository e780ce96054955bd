import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { programs } from './install.js';
import { dataFolder, freePort, restartable, startDaemon } from './process.js';

export async function startNats() {
  const folder = dataFolder('nats');
  const port = await freePort();
  const url = `nats://127.0.0.1:${port}`;
  const args = [
    '--jetstream',
    '--store_dir',
    folder,
    '--addr',
    '127.0.0.1',
    '--port',
    String(port),
    '--auth',
    's3cret',
  ];
  const probe = async () => (await connect({ servers: url, token: 's3cret' })).close();
  return {
    url,
    ...(await restartable(folder, () => startDaemon(join(programs('nats'), 'nats-server'), args, {}, probe))),
  };
}
