import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { startMongo } from '../servers/mongodb.js';
import { startMysql } from '../servers/mysql.js';
import { startPostgres } from '../servers/postgres.js';
import { startRedis } from '../servers/redis.js';
import { STORES } from './dumps.js';
import { folderOf, writeFixture } from './fixtures.js';
import { writeWire } from './wire.js';

// Usage: npm run build && npx tsx test/formats/write.ts v2
// It needs the servers that `npm test -- formats` has fetched, and starts them unless TEST_SERVERS names running ones.

const [version = ''] = process.argv.slice(2);
if (!/^v[1-9]\d*$/.test(version) || existsSync(folderOf(version))) {
  console.error('Name a version that has no folder yet, such as v2. A fixture is never written again.');
  process.exit(2);
}

// Stored errors have their stacks, and those would hold this machine's paths.
Error.stackTraceLimit = 0;

const servers = {};
if (!process.env.TEST_SERVERS) {
  const starts = { postgres: startPostgres, mysql: () => startMysql('mysql'), mongodb: startMongo, redis: startRedis };
  await Promise.all(
    Object.entries(starts).map(async ([name, start]) => Object.assign(servers, { [name]: await start() })),
  );
  process.env.TEST_SERVERS = JSON.stringify(servers);
}

const files = { 'wire.jsonl': await writeWire() };
for (const [kind, { file }] of Object.entries(STORES)) {
  const { dump, notes } = await writeFixture(kind);
  Object.assign(files, { [file]: dump, [`${kind}.notes.json`]: notes });
}
await Promise.all(Object.values(servers).map((server) => server.stop()));

mkdirSync(folderOf(version));
for (const [file, text] of Object.entries(files)) writeFileSync(new URL(file, folderOf(version)), text);
console.log(`Wrote test/formats/${version}. Run \`npm run format\`, read it, and commit it.`);
