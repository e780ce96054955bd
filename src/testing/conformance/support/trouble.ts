import { expect } from 'vitest';
import { type Key, type Operation, Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Context, type Entry, setUp, type TestOperation } from './application.js';
import { timesOut } from './charges.js';
import { type Mailbox, mailbox } from './mailbox.js';
import { eventually } from './waiting.js';

export const HOSTILE = '<img src=x onerror=alert(1)>\u001b[2J\u009b31m\u202e\r\u0007"\'';

export interface Trouble extends Context {
  readonly op: TestOperation<Entry>;
  readonly charge: Operation<Entry, unknown>;
  readonly charges: Key[];
  readonly broken: Set<Key>;
  readonly box: Mailbox;
  /** Of the parked messages. */
  readonly ids: string[];
}

/**
 * An application at three in the morning. `book` has applied `paid` and rejected `poor`. Of its messages, `a1` has
 * failed, and holds back `a2` and `a3`; and one is no JSON. The outcome of `charge` for `doubt` is unknown.
 */
export async function setUpTrouble(harness: StoreHarness, error = 'ledger is closed'): Promise<Trouble> {
  const { transactions } = harness.capabilities;
  const context = await setUp(harness, transactions ? 'single' : 'external', { counts: 20 });
  const { once, define, book } = context;
  const broken = new Set<Key>(['a1']);
  const op = define({
    orderBy: (m) => String(m.id)[0],
    async handle({ id }, { tx }) {
      if (id === 'poor') throw new Rejection('insufficient_funds', { short: 5n });
      if (broken.has(id)) throw new Error(error);
      await book(tx, id);
      return { receipt: id, tags: new Map([['k', 1n]]) };
    },
  });
  const charges: Key[] = [];
  const charge = once.external<Entry, unknown>('charge', {
    key: (order) => order.id,
    whenUnknown: 'hold',
    call: (order) => (charges.push(order.id) === 1 ? timesOut() : 'second receipt'),
  });
  for (const id of ['paid', 'paid', 'poor']) await op.attempt({ id });
  await charge.attempt({ id: 'doubt' });
  const box = mailbox();
  await once.consume(box, op, { name: 'orders', retry: { attempts: 1 } });
  for (const body of [{ id: 'a1' }, { id: 'a2' }, { id: 'a3' }, `not json ${HOSTILE}`]) await box.send(body);
  const ids = (await context.parked()).map(({ id }) => id);
  await eventually(async () =>
    expect((await once.admin.status()).operations).toMatchObject([{ failed: 1 }, { other: 1 }]),
  );
  return { ...context, op, charge, charges, broken, box, ids };
}
