import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { uniqueIndex } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Entry, type Lent, setUp } from '../support/application.js';
import type { Mode } from '../support/modes.js';
import { at, statuses } from '../support/values.js';
import { events } from '../support/waiting.js';

export function uniqueIndexSuite(harness: StoreHarness, mode: Mode): void {
  test('uniqueIndex does not take inputs that share a narrowed fingerprint for copies', async () => {
    const { define, ledger } = await setUp(harness, mode);
    const op = define({
      key: undefined,
      guard: uniqueIndex('unused', { same: () => true }),
      fingerprint: (p) => p.cents,
    });
    expect(await statuses(op, { id: 'a', cents: 1 }, { id: 'b', cents: 1 })).toEqual(['applied', 'applied']);
    expect((await ledger()).sort()).toEqual(['a', 'b']);
  });

  test('uniqueIndex takes its own index’s violation for a repeat or a conflict, and no other’s', async () => {
    const { define, once, replica, rows, book, ledger, count } = await setUp(harness, mode);
    const columns = { tenant: 'text', id: 'text', cents: 'integer', receipt: 'text' } as const;
    await rows.create('payments', columns, { payments_key: ['tenant', 'id'], payments_receipt: ['receipt'] });
    const same = async (p: Entry, { tx }: { tx: unknown }) =>
      at(await rows.select(tx, 'payments', { id: p.id }), 0).cents === p.cents;
    async function handle(p: Entry, { tx }: Lent): Promise<void> {
      await book(tx, p.id);
      await rows.insert(tx, 'payments', { tenant: 't', id: p.id, cents: p.cents, receipt: p.receipt ?? randomUUID() });
    }
    const definition = { key: undefined, guard: uniqueIndex('payments_key', { same }), handle };
    const [op, other] = [define(definition, once), define(definition, replica())];
    const a = { id: 'a', cents: 1 };
    const raced = await Promise.all([statuses(op, a, a), statuses(other, a)]);
    expect(raced.flat().sort()).toEqual(['applied', 'stale', 'stale']);
    const failures = events('failure');
    expect(await statuses(op, { id: 'b', cents: 1, receipt: 'r' }, a, { ...a, cents: 2 })).toEqual([
      'applied',
      'stale',
      'conflict',
    ]);
    await expect(op({ id: 'c', cents: 1, receipt: 'r' })).rejects.toThrow(/duplicate|unique/i);
    expect([await ledger(), await count('onceward_records'), failures.seen.length]).toEqual([['a', 'b'], 0, 1]);
  });
}
