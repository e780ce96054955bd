import type { BrokerName } from './brokers/broker.js';
import type { ContenderName } from './contender.js';
import { FRAMEWORKS, type Framework } from './http/frameworks.js';
import { type LibraryName, ON_POSTGRES as POSTGRES_LIBRARIES } from './libraries/library.js';
import type { RelayEntrant } from './relays/drainer.js';
import { LEDGER, type Workload } from './workload.js';

export interface Entrant {
  contender: ContenderName;
  /** Runs on the database that holds ten million records. */
  isLarge?: boolean;
  /** Consumes this many messages from the broker instead of making calls. */
  backlog?: number;
}

export interface Scenario {
  title: string;
  /** Ratios are to the first entrant, or the first relay. */
  entrants?: Entrant[];
  relays?: RelayEntrant[];
  workload?: Partial<Workload>;
  inFlight?: number;
  processes?: number;
  /** Default: RabbitMQ. */
  broker?: BrokerName;
  partitions?: number;
  isDelayed?: boolean;
  /** Default: PostgreSQL. */
  store?: 'sqlite' | 'redis' | 'mysql' | 'mariadb' | 'mongodb';
  library?: LibraryName;
  /** The effect is a call to a provider, not a write to the ledger. */
  isExternal?: boolean;
  framework?: Framework;
  /** It takes minutes, and runs only when named or with `all`. */
  isLong?: boolean;
  rounds?: number;
  seconds?: number;
}

const of = (...names: ContenderName[]): Entrant[] => names.map((contender) => ({ contender }));
const OURS = of('hand', 'default', 'group', 'batch');
const WITH_PEERS = [...OURS, ...of('dbos', 'inbox')];
const SQLITE = of('sqliteHand', 'sqliteDefault', 'sqliteGroup', 'sqliteBatch');
const ON_REDIS = { store: 'redis', isExternal: true } as const;
const REDIS_RIVALS = of('nodeIdempotency', 'powertools', 'external', 'externalIoredis');
const ON_POSTGRES = { entrants: of('handExternal', 'external', 'saga'), isExternal: true };
const TRANSFER = { entrants: of('hand', 'default', 'group'), workload: { isTransfer: true } };

const large = (contender: ContenderName): Scenario => ({
  title: `10 million records, clean-up running (${contender})`,
  entrants: [{ contender }, { contender, isLarge: true }],
  isLong: true,
  seconds: 10,
});

const backlogs = (entrants: Entrant[], count: number): Entrant[] =>
  entrants.map(({ contender }) => ({ contender, backlog: ['batch', 'idle'].includes(contender) ? count * 4 : count }));
const from = (title: string, broker: BrokerName, count = 30_000): Scenario => ({
  title: `From ${title}`,
  broker,
  entrants: backlogs([...OURS, ...of('idle')], count),
});

const through = (title: string, library: LibraryName): Scenario => ({
  title,
  library,
  entrants: of('libraryHand', 'libraryDefault', 'libraryGroup', 'libraryBatch'),
});

const ATOMIC_ROUTES = of('handRoute', 'route');
const routes = (framework: Framework): [string, Scenario][] => [
  [`http-${framework}`, { title: `Atomic route, ${framework}`, entrants: ATOMIC_ROUTES, framework }],
  [
    `http-redis-${framework}`,
    { title: `External route on Redis, ${framework}`, entrants: of('peerRoute', 'route'), framework, ...ON_REDIS },
  ],
];

export const SCENARIOS: Record<string, Scenario> = {
  loopback: { title: 'Loopback', entrants: WITH_PEERS },
  prepared: {
    title: 'Prepared or not',
    entrants: of('hand', 'handPrepared', 'default', 'unprepared', 'groupUnprepared'),
  },
  delayed: { title: '+1 ms', entrants: WITH_PEERS, isDelayed: true },
  rabbitmq: from('RabbitMQ', 'rabbitmq'),
  kafka: { ...from('Kafka, @platformatic/kafka', 'kafka'), partitions: 10 },
  kafkajs: { ...from('Kafka, kafkajs', 'kafkajs'), partitions: 10 },
  'kafka-one': {
    ...from('one Kafka partition, kafkajs', 'kafkajs'),
    entrants: backlogs(of('hand', 'default'), 15_000),
  },
  pulsar: from('Pulsar', 'pulsar'),
  nats: from('NATS JetStream', 'nats'),
  sqs: from('ElasticMQ', 'sqs', 15_000),
  hot: { title: 'Hot: 4 accounts', entrants: OURS, workload: { accounts: 4 } },
  transfer: { title: 'Transfer', ...TRANSFER },
  'transfer-3': { title: 'Transfer, 3 processes', ...TRANSFER, processes: 3 },
  'transfer-delayed': { title: 'Transfer, +1 ms', ...TRANSFER, isDelayed: true },
  'transfer-crowded': {
    title: 'Transfer among 200 accounts',
    ...TRANSFER,
    workload: { isTransfer: true, accounts: 200 },
  },
  lone: { title: 'One call at a time', entrants: [...OURS, ...of('handSet')], inFlight: 1 },
  sqlite: { title: 'SQLite', entrants: SQLITE, store: 'sqlite' },
  'sqlite-lone': { title: 'SQLite, one call at a time', entrants: SQLITE, store: 'sqlite', inFlight: 1 },
  mysql: { ...through('MySQL', 'mysql2'), store: 'mysql' },
  mariadb: { ...through('MariaDB', 'mysql2'), store: 'mariadb' },
  mongodb: { ...through('MongoDB', 'mongodb'), store: 'mongodb' },
  ...Object.fromEntries(POSTGRES_LIBRARIES.map((name) => [name, through(`PostgreSQL through ${name}`, name)])),
  payloads: { title: '100 KB payloads', entrants: OURS, workload: { payloadBytes: 100_000 } },
  keys: { title: '1,000-byte keys', entrants: OURS, workload: { keyBytes: 1000 } },
  duplicates: { title: 'All duplicates', entrants: OURS, workload: { repeats: 1 } },
  values: { title: 'Handlers return values', entrants: OURS, workload: { returnsValue: true } },
  refusals: { title: '5% rejected', entrants: OURS, workload: { refusals: 0.05 } },
  guards: {
    title: 'Guards',
    entrants: of('default', 'guarded', 'guardedKeyed', 'guardedColumn'),
    workload: { isVersioned: true },
  },
  'guards-group': {
    title: 'Guards in groups',
    entrants: of('group', 'groupGuarded', 'groupColumn'),
    workload: { isVersioned: true },
  },
  'guards-batch': {
    title: 'Guards in batches',
    entrants: of('batch', 'batchGuarded', 'batchColumn'),
    workload: { isVersioned: true },
  },
  redis: {
    title: 'External calls on Redis',
    ...ON_REDIS,
    entrants: [...REDIS_RIVALS, ...of('externalSignal', 'externalCluster', 'saga')],
  },
  'redis-lone': { title: 'On Redis, one call at a time', ...ON_REDIS, entrants: REDIS_RIVALS, inFlight: 1 },
  'redis-payloads': {
    title: 'On Redis, 100 KB payloads',
    ...ON_REDIS,
    entrants: of('nodeIdempotency', 'external'),
    workload: { payloadBytes: 100_000 },
  },
  external: { title: 'External calls on PostgreSQL', ...ON_POSTGRES },
  'external-delayed': { title: 'External calls, +1 ms', ...ON_POSTGRES, isDelayed: true },
  'external-lone': { title: 'External calls, one at a time', ...ON_POSTGRES, inFlight: 1 },
  'external-sqlite': {
    title: 'External calls on SQLite',
    entrants: of('external', 'saga'),
    isExternal: true,
    store: 'sqlite',
  },
  ...Object.fromEntries((Object.keys(FRAMEWORKS) as Framework[]).flatMap(routes)),
  'http-lone': {
    title: 'Atomic route, one request at a time',
    entrants: ATOMIC_ROUTES,
    framework: 'fastify',
    inFlight: 1,
  },
  'http-payloads': {
    title: 'Atomic route, 100 KB bodies',
    entrants: ATOMIC_ROUTES,
    framework: 'fastify',
    workload: { payloadBytes: 100_000 },
  },
  relay: {
    title: 'Relay, no broker',
    relays: [
      { drainer: 'peerReplication', count: 3000 },
      { drainer: 'toFunction', count: 100_000 },
    ],
  },
  'relay-rabbitmq': {
    title: 'Relay into RabbitMQ',
    relays: [
      { drainer: 'bareRabbit', count: 100_000 },
      { drainer: 'toRabbit', count: 100_000 },
      { drainer: 'bareHeaderless', count: 100_000 },
    ],
  },
  'relay-latency': {
    title: 'Commit to confirmation',
    relays: [
      { drainer: 'trickle', count: 3000 },
      { drainer: 'trickleJoined', count: 3000 },
    ],
  },
  'relay-backlog': {
    title: 'Relay backlogs',
    relays: [
      { drainer: 'toFunction', count: 100_000 },
      { drainer: 'toFunction', count: 1_000_000 },
    ],
    isLong: true,
  },
  'large-default': large('default'),
  'large-group': large('group'),
  'large-batch': large('batch'),
  backlog: {
    title: 'A backlog of a million',
    entrants: of('default', 'batch').map((entrant) => ({ ...entrant, backlog: 1_000_000 })),
    isLong: true,
    rounds: 1,
  },
};

export const workloadOf = ({ workload }: Scenario): Workload => ({ ...LEDGER, ...workload });
