import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import { programs, withLibraries } from './install.js';
import { dataFolder, freePort, restartable, startDaemon } from './process.js';

export async function mysqlOnce(url: string, sql: string) {
  const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
  try {
    return (await connection.query(sql))[0] as Record<string, unknown>[];
  } finally {
    await connection.end();
  }
}

/** With its defaults, unless `isSynced` is false. */
export async function startMysql(name: 'mysql' | 'mariadb', { isSynced = true } = {}) {
  const bin = programs(name);
  const folder = dataFolder(name);
  const port = await freePort();
  const url = `mysql://root@127.0.0.1:${port}`;
  const program = join(bin, name === 'mysql' ? 'mysqld' : 'mariadbd');
  const args = [
    ...[
      '--no-defaults',
      `--basedir=${join(bin, '..')}`,
      `--datadir=${folder}/data`,
      `--socket=${folder}/socket`,
      `--tmpdir=${folder}`,
    ],
    ...[
      '--bind-address=127.0.0.1',
      `--port=${port}`,
      '--max-connections=500',
      ...(process.getuid?.() === 0 ? ['--user=root'] : []),
    ],
    ...(name === 'mysql' ? ['--mysqlx=OFF'] : ['--skip-grant-tables', '--max-allowed-packet=64M']),
    ...(isSynced
      ? []
      : [
          '--innodb-flush-log-at-trx-commit=0',
          '--skip-log-bin',
          '--innodb-file-per-table=0',
          '--performance-schema=OFF',
        ]),
  ];
  const options = { cwd: folder, env: name === 'mariadb' ? withLibraries(bin) : {} };
  mkdirSync(join(folder, 'data'));
  if (name === 'mysql') await promisify(execFile)(program, [...args, '--initialize-insecure'], options);
  return {
    url,
    ...(await restartable(folder, () => startDaemon(program, args, options, () => mysqlOnce(url, 'select 1')))),
  };
}
