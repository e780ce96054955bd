import type { Source } from 'onceward';
import type { Stop } from './brokers/broker.js';
import type { Framework } from './http/frameworks.js';
import type { LibraryName } from './libraries/library.js';
import type { Message, Workload } from './workload.js';

export const POOL_SIZE = 10;

export interface Setting {
  /** A server's URL, or the path of a SQLite file. */
  database: string;
  workload: Workload;
  mode?: 'group' | 'batch';
  /** Whether statements are prepared. Default: onceward's are, and hand-written ones are not. */
  prepare?: boolean;
  /** A version guard on the account instead of the key, or as well. */
  guard?: 'table' | 'column' | 'table and key';
  /** Default: node-redis, on one server. */
  client?: 'ioredis' | 'cluster';
  /** An external call that reads its `signal`, or a saga of three calls. */
  style?: 'signal' | 'saga';
  /** Calls go over HTTP, to a route in this framework. */
  framework?: Framework | undefined;
  /** The driver or ORM, where it is not pg. */
  library?: LibraryName | undefined;
  /** What protects that route or call, if we do not. */
  rival?: 'hand' | 'nodeIdempotency';
}

/** One way to apply each message once. */
export interface Contender {
  /** Resolves when the message's effect has committed, or is known to have. */
  call(message: Message): Promise<unknown>;
  /** Reports each finished delivery. Without this, `call` is run in the usual loop of the broker's client. */
  consume?(source: Source, prefetch: number, onFinished: (latencyMs: number) => void): Promise<Stop>;
  /** How many records its clean-up has removed so far. */
  forgotten?(): number;
  /** Fetches the count of charges that were made in another process. */
  settle?(): Promise<void>;
  close(): Promise<void>;
}

export type ContenderFactory = (setting: Setting) => Promise<Contender>;

interface Entry extends Pick<Setting, 'mode' | 'prepare' | 'guard' | 'client' | 'style' | 'rival'> {
  label: string;
  module: string;
}

const LIBRARY = './contenders/library.js';
const EXTERNAL = './contenders/onceward-external.js';

export const CONTENDERS = {
  hand: { label: 'Hand-written SQL', module: './contenders/hand-pg.js' },
  default: { label: 'onceward', module: './contenders/onceward-pg.js' },
  group: { label: 'onceward, group', module: './contenders/onceward-pg.js', mode: 'group' },
  batch: { label: 'onceward, handleBatch', module: './contenders/onceward-pg.js', mode: 'batch' },
  idle: { label: 'The loop alone, no database', module: './contenders/idle.js' },
  handPrepared: { label: 'Hand-written, prepared', module: './contenders/hand-pg.js', prepare: true },
  handSet: { label: 'Hand-written, set-based SQL', module: './contenders/hand-pg.js', mode: 'batch' },
  unprepared: { label: 'onceward, unprepared', module: './contenders/onceward-pg.js', prepare: false },
  groupUnprepared: {
    label: 'onceward, group, unprepared',
    module: './contenders/onceward-pg.js',
    mode: 'group',
    prepare: false,
  },
  guarded: { label: 'onceward, guard', module: './contenders/onceward-pg.js', guard: 'table' },
  guardedKeyed: { label: 'onceward, guard and key', module: './contenders/onceward-pg.js', guard: 'table and key' },
  guardedColumn: { label: 'onceward, guard in a column', module: './contenders/onceward-pg.js', guard: 'column' },
  groupGuarded: {
    label: 'onceward, group, guard',
    module: './contenders/onceward-pg.js',
    mode: 'group',
    guard: 'table',
  },
  groupColumn: {
    label: 'onceward, group, guard in a column',
    module: './contenders/onceward-pg.js',
    mode: 'group',
    guard: 'column',
  },
  batchGuarded: {
    label: 'onceward, handleBatch, guard',
    module: './contenders/onceward-pg.js',
    mode: 'batch',
    guard: 'table',
  },
  batchColumn: {
    label: 'onceward, handleBatch, guard in a column',
    module: './contenders/onceward-pg.js',
    mode: 'batch',
    guard: 'column',
  },
  dbos: { label: 'DBOS', module: './peers/dbos.js' },
  inbox: { label: 'pg-transactional-outbox', module: './peers/inbox.js' },
  sqliteHand: { label: 'Hand-written SQL', module: './contenders/hand-sqlite.js' },
  sqliteDefault: { label: 'onceward', module: './contenders/onceward-sqlite.js' },
  sqliteGroup: { label: 'onceward, group', module: './contenders/onceward-sqlite.js', mode: 'group' },
  sqliteBatch: { label: 'onceward, handleBatch', module: './contenders/onceward-sqlite.js', mode: 'batch' },
  libraryHand: { label: 'Hand-written', module: LIBRARY, rival: 'hand' },
  libraryDefault: { label: 'onceward', module: LIBRARY },
  libraryGroup: { label: 'onceward, group', module: LIBRARY, mode: 'group' },
  libraryBatch: { label: 'onceward, handleBatch', module: LIBRARY, mode: 'batch' },
  external: { label: 'onceward', module: EXTERNAL },
  externalIoredis: { label: 'onceward, ioredis', module: EXTERNAL, client: 'ioredis' },
  externalCluster: { label: 'onceward, three nodes', module: EXTERNAL, client: 'cluster' },
  externalSignal: { label: 'onceward, using signal', module: EXTERNAL, style: 'signal' },
  saga: { label: 'onceward, saga of 3 calls', module: EXTERNAL, style: 'saga' },
  handExternal: { label: 'Hand-written SQL', module: './contenders/hand-external.js' },
  nodeIdempotency: { label: '@node-idempotency/core', module: './peers/node-idempotency.js' },
  powertools: { label: 'Powertools', module: './peers/powertools.js' },
  route: { label: 'onceward', module: './http/client.js' },
  handRoute: { label: 'Hand-written SQL', module: './http/client.js', rival: 'hand' },
  peerRoute: { label: '@node-idempotency/core', module: './http/client.js', rival: 'nodeIdempotency' },
} satisfies Record<string, Entry>;

export type ContenderName = keyof typeof CONTENDERS;

export async function startContender(name: ContenderName, setting: Setting): Promise<Contender> {
  const entry: Entry = CONTENDERS[name];
  const { start }: { start: ContenderFactory } = await import(entry.module);
  return start({ ...setting, ...entry });
}
