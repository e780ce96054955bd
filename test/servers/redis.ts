import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { programs } from './install.js';
import { dataFolder, freePort, restartable, startDaemon } from './process.js';

type Settings = Record<string, string | number>;

/** With an append-only file that is synced before each reply, unless `settings` say otherwise. */
export async function startRedis(settings: Settings = {}, build: 'valkey' | 'redis7' = 'valkey') {
  const bin = programs(build);
  const folder = dataFolder('redis');
  const port = await freePort();
  const all = { bind: '127.0.0.1', port, dir: folder, save: '', appendonly: 'yes', appendfsync: 'always', ...settings };
  const args = Object.entries(all).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const cli = async (...command: (string | number)[]): Promise<string> =>
    (await promisify(execFile)(join(bin, 'redis-cli'), ['-e', '-p', port, ...command].map(String))).stdout.trim();
  const launch = () => startDaemon(join(bin, 'redis-server'), args, {}, () => cli('dbsize'));
  return { url: `redis://127.0.0.1:${port}`, port, cli, ...(await restartable(folder, launch)) };
}

/** Three primaries. */
export async function startCluster(settings: Settings = {}) {
  const start = async () => startRedis({ 'cluster-enabled': 'yes', 'cluster-port': await freePort(), ...settings });
  const nodes = await Promise.all([start(), start(), start()]);
  await nodes[0].cli('--cluster', 'create', ...nodes.map(({ port }) => `127.0.0.1:${port}`), '--cluster-yes');
  const whole = async (): Promise<void> => {
    for (const node of nodes) while (!(await node.cli('cluster', 'info')).includes('state:ok')) await setTimeout(50);
  };
  await whole();
  return { url: nodes[0].url, nodes, whole, stop: () => Promise.all(nodes.map((node) => node.stop())) };
}
