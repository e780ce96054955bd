import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { programs, withLibraries } from './install.js';
import { dataFolder, freePort, restartable, startDaemon, unprivileged } from './process.js';

export async function queryOnce(url: string, sql: string) {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** With its defaults, fsync included. */
export async function startPostgres(settings: Record<string, string | number> = {}) {
  const bin = programs('postgres');
  const folder = dataFolder('postgres');
  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const options = { ...unprivileged, cwd: folder };
  execFileSync(
    join(bin, 'initdb'),
    ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '-N'],
    options,
  );
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', max_connections: 200, ...settings };
  const args = ['-D', 'data', ...Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])];
  const launch = () => startDaemon(join(bin, 'postgres'), args, options, () => queryOnce(url, 'select 1'));
  // An immediate shutdown: no checkpoint, and crash recovery at the next start.
  return { url, ...(await restartable(folder, launch, 'SIGQUIT')) };
}

/** In transaction mode, with fewer server connections than a client pool of 10 has. */
export async function startPgBouncer(postgresUrl: string) {
  const bin = programs('pgbouncer');
  const folder = dataFolder('pgbouncer');
  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const config = `[databases]
* = host=127.0.0.1 port=${new URL(postgresUrl).port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = 8
max_client_conn = 500
`;
  writeFileSync(join(folder, 'pgbouncer.ini'), config);
  writeFileSync(join(folder, 'users.txt'), '"postgres" ""\n');
  const options = { ...unprivileged, cwd: folder, env: withLibraries(bin) };
  const daemon = await startDaemon(join(bin, 'pgbouncer'), ['pgbouncer.ini'], options, () =>
    queryOnce(url, 'select 1'),
  );
  return {
    url,
    async stop() {
      await daemon.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
