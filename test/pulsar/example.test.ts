import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/databases.js';
import { runExample } from '../support/example.js';
import { server } from '../support/servers.js';

const { NODE_PATH, LD_LIBRARY_PATH } = process.env;

test('the Avro example books an order that is sent twice once', async () => {
  expect(await runExample('pulsar-avro', { NODE_PATH, LD_LIBRARY_PATH, PULSAR_URL: server('pulsar').url })).toBe(
    'order-1: applied\norder-1: replayed\norder-2: applied\n{ orders: 2, cents: 2499 }\n',
  );
});

test('options are typed by the official client', async () => {
  const file = join(temporaryFolder(), 'typed.mts');
  writeFileSync(
    file,
    `import Pulsar from '${NODE_PATH}/pulsar-client/index.js';
     import { pulsarSink, pulsarSource } from '${resolve('dist/brokers/pulsar/index.js')}';
     const client = new Pulsar.Client({ serviceUrl: '' });
     pulsarSource({ client, topic: 't', subscription: 's', subscriptionType: 'KeyShared' });
     pulsarSink({ client, compressionType: 'LZ4' });
     // @ts-expect-error
     pulsarSource({ client, topic: 't', subscription: 's', subscriptionType: 'Sharded' });
     // @ts-expect-error
     pulsarSource({ client, topic: 't', subscription: 's', ackTimeoutMs: 10000 });
     // @ts-expect-error
     pulsarSink({ client, producerName: 'fixed' });`,
  );
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');
  const { stdout } = await promisify(execFile)('node_modules/.bin/tsc', [...flags, file]).catch((failure) => failure);
  expect(stdout).toBe('');
});
