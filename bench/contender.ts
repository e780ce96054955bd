import type { Message, Workload } from './workload.js';

export const POOL_SIZE = 10;

export interface Setting {
  /** A PostgreSQL URL, or the path of a SQLite file. */
  database: string;
  workload: Workload;
  mode?: 'group' | 'batch' | undefined;
}

export interface Queue {
  url: string;
  queue: string;
  prefetch: number;
}

/** One way to apply each message once. */
export interface Contender {
  /** Resolves when the message's effect has committed, or is known to have. */
  call(message: Message): Promise<unknown>;
  /** Consumes a queue, reporting each finished delivery. Returns a function that stops. */
  consume?(queue: Queue, onFinished: (latencyMs: number) => void): Promise<() => Promise<void>>;
  close(): Promise<void>;
}

export type ContenderFactory = (setting: Setting) => Promise<Contender>;

interface Entry {
  label: string;
  module: string;
  mode?: Setting['mode'];
}

export const CONTENDERS = {
  hand: { label: 'Hand-written SQL', module: './contenders/hand-pg.js' },
  default: { label: 'onceward', module: './contenders/onceward-pg.js' },
  group: { label: 'onceward, group', module: './contenders/onceward-pg.js', mode: 'group' },
  batch: { label: 'onceward, handleBatch', module: './contenders/onceward-pg.js', mode: 'batch' },
  dbos: { label: 'DBOS', module: './peers/dbos.js' },
  inbox: { label: 'pg-transactional-outbox', module: './peers/inbox.js' },
  sqliteHand: { label: 'Hand-written SQL', module: './contenders/hand-sqlite.js' },
  sqliteDefault: { label: 'onceward', module: './contenders/onceward-sqlite.js' },
  sqliteGroup: { label: 'onceward, group', module: './contenders/onceward-sqlite.js', mode: 'group' },
  sqliteBatch: { label: 'onceward, handleBatch', module: './contenders/onceward-sqlite.js', mode: 'batch' },
} satisfies Record<string, Entry>;

export type ContenderName = keyof typeof CONTENDERS;

export async function startContender(name: ContenderName, setting: Setting): Promise<Contender> {
  const { module, mode }: Entry = CONTENDERS[name];
  const { start }: { start: ContenderFactory } = await import(module);
  return start({ ...setting, mode });
}
