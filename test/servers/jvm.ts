import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { programs } from './install.js';
import { dataFolder, freePort, isListening, restartable, startDaemon } from './process.js';
import type { ServerName } from './recipes.js';

/** Tests start sooner without the optimizing compiler. Benchmarks want it. */
export interface JvmOptions {
  isTuned?: boolean;
}

const java = (name: ServerName, { isTuned }: JvmOptions) => [
  ...['-cp', join(programs(name), '*'), '-Xmx1g', '-Djava.net.preferIPv4Stack=true'],
  ...(isTuned ? [] : ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC']),
];

function writeProperties(path: string, properties: Record<string, string | number | boolean>): string {
  writeFileSync(
    path,
    Object.entries(properties)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
  return path;
}

async function isOk(url: string, init?: RequestInit): Promise<void> {
  const response = await fetch(url, init);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
}

/** One node as broker and controller. A second listener asks for a password. */
export async function startKafka(options: JvmOptions = {}) {
  const folder = dataFolder('kafka');
  const [port, saslPort, controllerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const forClients = `PLAINTEXT://127.0.0.1:${port},SASL_PLAINTEXT://127.0.0.1:${saslPort}`;
  const config = writeProperties(join(folder, 'server.properties'), {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `${forClients},CONTROLLER://127.0.0.1:${controllerPort}`,
    'advertised.listeners': forClients,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT',
    'sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.sasl_plaintext.plain.sasl.jaas.config':
      'org.apache.kafka.common.security.plain.PlainLoginModule required user_tester="s3cret";',
    'log.dirs': join(folder, 'data'),
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'broker.session.timeout.ms': 4000,
    'broker.heartbeat.interval.ms': 500,
    'log.cleaner.backoff.ms': 200,
  });
  const start = [...java('kafka', options), '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
  await promisify(execFile)('java', [
    ...start,
    'kafka.tools.StorageTool',
    'format',
    '-t',
    'b25jZXdhcmQtdGVzdGluZw',
    '-c',
    config,
  ]);
  const launch = () => startDaemon('java', [...start, 'kafka.Kafka', config], { cwd: folder }, () => isListening(port));
  return {
    url: `kafka://127.0.0.1:${port}`,
    saslUrl: `kafka://127.0.0.1:${saslPort}`,
    ...(await restartable(folder, launch)),
  };
}

const PULSAR_OPENS = [
  'java.io',
  'java.lang',
  'java.net',
  'java.nio',
  'java.util.zip',
  'sun.net',
  'jdk.internal.misc',
  'jdk.internal.platform',
];

/** Standalone, with deduplication on, since that is what can make a careless producer lose messages. */
export async function startPulsar(options: JvmOptions = {}) {
  const folder = dataFolder('pulsar');
  const [port, webPort] = await Promise.all([freePort(), freePort()]);
  const config = writeProperties(join(folder, 'standalone.conf'), {
    clusterName: 'standalone',
    bindAddress: '127.0.0.1',
    advertisedAddress: '127.0.0.1',
    brokerServicePort: port,
    webServicePort: webPort,
    managedLedgerDefaultEnsembleSize: 1,
    managedLedgerDefaultWriteQuorum: 1,
    managedLedgerDefaultAckQuorum: 1,
    allowLoopback: true,
    listeningInterface: 'lo',
    diskUsageThreshold: 0.999,
    diskUsageWarnThreshold: 0.998,
    brokerDeduplicationEnabled: true,
    loadBalancerEnabled: false,
    activeConsumerFailoverDelayTimeMillis: 0,
    defaultNumberOfNamespaceBundles: 1,
  });
  const args = [
    ...java('pulsar', options),
    ...PULSAR_OPENS.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
    ...['org.apache.pulsar.PulsarStandaloneStarter', '-c', config, '-nfw', '-nss', '-a', '127.0.0.1'],
  ];
  const adminUrl = `http://127.0.0.1:${webPort}/admin/v2`;
  // It answers long before it can serve: the first topic loads the namespace and the storage, which takes seconds.
  const isServing = () =>
    isOk(`${adminUrl}/persistent/public/default/ready-${randomUUID()}/subscription/ready`, { method: 'PUT' });
  const launch = () => startDaemon('java', args, { cwd: folder }, isServing);
  return { url: `pulsar://127.0.0.1:${port}`, adminUrl, ...(await restartable(folder, launch)) };
}

/** What a process needs in order to `require` pulsar-client. */
export function pulsarClientEnv() {
  const lib = programs('pulsarClient');
  return { LD_LIBRARY_PATH: lib, NODE_PATH: join(dirname(lib), 'node_modules') };
}

/** It speaks SQS. With `isDurable` its messages outlive it, at some cost in speed. */
export async function startElasticMq({ isDurable = false, ...options }: JvmOptions & { isDurable?: boolean } = {}) {
  const folder = dataFolder('elasticmq');
  const port = await freePort();
  const config = writeProperties(join(folder, 'elasticmq.conf'), {
    'rest-sqs.bind-hostname': '"127.0.0.1"',
    'rest-sqs.bind-port': port,
    'node-address.host': '"127.0.0.1"',
    'node-address.port': port,
    'rest-stats.enabled': false,
    'messages-storage.enabled': isDurable,
    'messages-storage.uri': `"jdbc:h2:${folder}/messages;WRITE_DELAY=0"`,
  });
  const logging = join(folder, 'logback.xml');
  writeFileSync(logging, '<configuration><root level="OFF"/></configuration>');
  const args = [
    ...java('elasticmq', options),
    `-Dconfig.file=${config}`,
    `-Dlogback.configurationFile=${logging}`,
    'org.elasticmq.server.Main',
  ];
  const url = `http://127.0.0.1:${port}`;
  return {
    url,
    ...(await restartable(folder, () => startDaemon('java', args, { cwd: folder }, () => isOk(`${url}/health`)))),
  };
}
