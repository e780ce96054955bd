import type { StandardSchemaV1 } from '@standard-schema/spec';
import { onTestFinished } from 'vitest';
import type { MaybeKey } from '../../../core/key.js';
import {
  type AtomicDefinition,
  type Codec,
  createOnce,
  type Envelope,
  type ExternalDefinition,
  type Guard,
  type HandlerContext,
  type Key,
  NoEffect,
  type Once,
  type OnceOptions,
  type Operation,
  type ParkedMessage,
  Rejection,
} from '../../../index.js';
import type { Timing } from '../../../operations/definition.js';
import type { StoreHarness, TestDatabase } from '../harness/harness.js';
import { type Handler, inMode, type Mode } from './modes.js';

export type Application = Once<unknown>;
export type Options = Partial<OnceOptions>;

/** What a handler is given. */
export type Lent = HandlerContext<unknown>;

/** `'external'` has the same handlers run as calls to another system. */
export type AnyMode = Mode | 'external';

/** An operation's input, unless a test says otherwise. */
export interface Entry<Id = Key> {
  id: Id;
  [field: string]: unknown;
}

export interface Definition<Input> extends Timing {
  input?: StandardSchemaV1<Input>;
  key?: ((input: Input, delivery: Envelope) => MaybeKey) | undefined;
  orderBy?: (input: Input) => MaybeKey;
  fingerprint?: false | ((input: Input) => unknown);
  guard?: Guard<NoInfer<Input>>;
  codec?: Codec<unknown>;
  handle?: Handler<Input>;
}

export type TestOperation<Input> = Operation<Input, unknown, unknown>;

interface Ledger {
  book(tx: unknown, entry: unknown): Promise<unknown>;
  /** The entries that have committed, in order. */
  ledger(): Promise<string[]>;
  /** By default the operation is keyed by `id`, and books that. */
  define<Input = Entry>(definition?: Definition<Input>, on?: Application, name?: string): TestOperation<Input>;
}

export interface Context extends TestDatabase, Ledger {
  readonly once: Application;
  replica(more?: Options): Application;
  parked(): Promise<ParkedMessage[]>;
  count(table: string): Promise<number>;
}

function withDefaults<Input>(book: Ledger['book'], definition: Definition<Input> = {}) {
  const idOf = (input: Input): Key => (input as Entry).id;
  const handle: Handler<Input> = async (input, { tx }) => void (await book(tx, idOf(input)));
  return { key: idOf, handle, ...definition };
}

/** Another system's ledger, which takes a call's entries unless it throws. */
function externalLedger(once: Application): Ledger {
  const entries: string[] = [];
  const book: Ledger['book'] = async (tx, entry) => void (tx as string[]).push(String(entry));
  function define<Input>(given?: Definition<Input>, on = once, name = 'book'): TestOperation<Input> {
    const { handle, ...definition } = withDefaults(book, given);
    async function call(input: Input): Promise<unknown> {
      const tx: string[] = [];
      try {
        const value = await handle(input, { tx } as Lent);
        entries.push(...tx);
        return value;
      } catch (error) {
        throw error instanceof Rejection ? error : new NoEffect(error);
      }
    }
    const external = { call, whenUnknown: 'hold', ...definition } as ExternalDefinition<Input, unknown, unknown>;
    return on.external(name, external) as TestOperation<Input>;
  }
  return { book, define, ledger: async () => [...entries] };
}

async function atomicLedger(once: Application, { rows }: TestDatabase, mode: Mode): Promise<Ledger> {
  // No unique index: only onceward stands between a duplicate and a second row.
  await rows.create('ledger', { position: 'serial', entry: 'text' });
  const book: Ledger['book'] = (tx, entry) => rows.append(tx, String(entry));
  return {
    book,
    ledger: async () => (await rows.select(undefined, 'ledger', {}, 'position')).map(({ entry }) => entry as string),
    define: <Input>(definition?: Definition<Input>, on = once, name = 'book') =>
      on.atomic(name, inMode(mode, withDefaults(book, definition)) as AtomicDefinition<Input, unknown, unknown>),
  };
}

/** A migrated database with a ledger, and an application on it. */
export async function setUp(harness: StoreHarness, mode: AnyMode = 'single', options: Options = {}): Promise<Context> {
  const db = await harness.create({ isMigrated: true });
  function replica(more: Options = {}): Application {
    const quiet = { logger: false, cleanup: false, counts: false } as const;
    const once = createOnce({ name: 'shop', ...quiet, store: more.store ?? db.store(), ...options, ...more });
    onTestFinished(() => once.close());
    return once;
  }
  const once = replica();
  await once.migrate();
  return {
    ...db,
    once,
    replica,
    parked: async () => (await once.admin.parked.list({ limit: 1000 })).items,
    count: (table) => db.rows.count(table),
    ...(mode === 'external' ? externalLedger(once) : await atomicLedger(once, db, mode)),
  };
}
