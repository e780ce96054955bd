import { expect } from 'vitest';
import { type Guard, type KeyPart, Rejection, sequence } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Application, type Definition, type Lent, setUp, type TestOperation } from './application.js';
import { mailbox } from './mailbox.js';
import type { Mode } from './modes.js';
import { eventually } from './waiting.js';

/** An event of an entity. */
export interface Thing {
  id?: KeyPart;
  rev?: KeyPart | undefined;
  order?: string;
  request?: string;
  target?: number;
  name?: string;
  isRefused?: boolean;
  isInvalid?: boolean;
}

export const entity = (e: Thing): Thing['id'] => e.id;
export const rev = (e: Thing): Thing['rev'] => e.rev;

export const PLACES = ['our table', 'a column'] as const;

/** An application whose guarded operations keep a log for each entity, and its position in `where`. */
export async function setUpThings(harness: StoreHarness, mode: Mode, where: (typeof PLACES)[number]) {
  const context = await setUp(harness, mode);
  const { rows, define } = context;
  await rows.create('My Things', { id: 'key', Rev: 'bigint', state: 'text', log: 'long text' });
  const inColumn = where === 'a column';
  const broken = new Set();
  /** Appends the input's revision to its entity's log. */
  async function handle(e: Thing, { tx }: Lent): Promise<void> {
    await rows.extendLog(tx, 'My Things', Number(e.id), String(e.rev));
    if (broken.has(e.rev)) throw new Error('bug');
    if (e.isRefused) throw new Rejection('no');
  }
  const place = (name = 'Rev') => (inColumn ? { column: { table: 'My Things', id: 'id', name } } : { scope: 'things' });
  const logs = async () => (await rows.select(undefined, 'My Things', {}, 'id')).map(({ log }) => log);
  const guarded = (guard: Guard<Thing>, more: Definition<Thing> = {}, on?: Application, name?: string) =>
    define<Thing>({ key: undefined, guard, handle, ...more }, on, name);
  const inSequence = (more?: Definition<Thing>, on?: Application, name?: string) =>
    guarded(sequence({ entity, number: rev, ...place() }), more, on, name);
  async function consume(op: TestOperation<Thing>) {
    const box = mailbox();
    await context.once.consume(box, op, { retry: { attempts: 1 } });
    return async (...inputs: Thing[]): Promise<void> => {
      for (const input of inputs) await box.send(input);
    };
  }
  const settlesTo = (...expected: string[]): Promise<void> =>
    eventually(async () => expect([await logs(), await context.count('onceward_parked')]).toEqual([expected, 0]));
  return { ...context, inColumn, broken, place, logs, guarded, inSequence, consume, settlesTo };
}
