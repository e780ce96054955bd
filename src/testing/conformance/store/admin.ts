import { expect, test } from 'vitest';
import { sequence } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { NOT_NULL } from '../harness/rows.js';
import { type Application, type Entry, setUp } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import { timesOut } from '../support/charges.js';
import { mailbox } from '../support/mailbox.js';
import { setUpTrouble } from '../support/trouble.js';
import { at, present } from '../support/values.js';
import { coded, eventually, range, signal } from '../support/waiting.js';

const HOUR_MS = 3600 * 1000;

export function adminSuite(harness: StoreHarness): void {
  const { transactions } = harness.capabilities;
  const mode = transactions ? 'group' : 'external';
  const levels = async (once: Application, check: string) =>
    (await once.admin.doctor()).flatMap((finding) => (finding.check === check ? finding.level : []));

  test('status counts what is stuck, for its own application alone', async () => {
    const { once, replica, ids } = await setUpTrouble(harness);
    expect(await once.admin.status()).toMatchObject({
      application: 'shop',
      needsAttention: true,
      operations: [
        { operation: 'book', applied: 1, replayed: 1, rejected: 1, failed: 1, other: 0 },
        { operation: 'charge', applied: 0, other: 1 },
      ],
      parked: { parked: 2, held: 2, retrying: 0, early: 0 },
      runs: { unknown: 1, running: 0, waiting: 0, isPartial: false },
    });
    const { groups } = (await once.admin.status()).parked;
    expect(groups.map(({ consumer, reason, state, count }) => [consumer, reason, state, count]).sort()).toEqual([
      ['orders', 'failed', 'parked', 1],
      ['orders', 'held', 'held', 2],
      ['orders', 'undecodable', 'parked', 1],
    ]);
    expect(groups.find(({ reason }) => reason === 'held')?.since).toEqual(
      present(await once.admin.parked.show(at(ids, 1))).parkedAt,
    );
    expect(await replica({ name: 'other' }).admin.status()).toMatchObject({
      needsAttention: false,
      operations: [],
      parked: { parked: 0, groups: [] },
      runs: { unknown: 0 },
    });
    const operator = replica();
    await once.close();
    await operator.admin.parked.retry(at(ids, 0));
    expect((await operator.admin.status()).parked).toMatchObject({ parked: 1, retrying: 1, held: 2 });
  });

  test('explain tells each key’s story, without the definitions', async () => {
    const before = Date.now() - 2000;
    const { replica, ids } = await setUpTrouble(harness);
    const { explain } = replica().admin;
    const paid = await explain('book', 'paid');
    expect(paid).toMatchObject({ state: 'applied', record: { value: { tags: new Map([['k', 1n]]) } }, parked: [] });
    const record = present(paid.record);
    expect(Number(record.at)).toBeGreaterThan(before);
    expect(Number(record.at)).toBeLessThan(Date.now() + 2000);
    expect(Math.round((Number(record.forgetAt) - Number(record.at)) / HOUR_MS)).toBe(30 * 24);
    expect(await explain('book', ['poor'])).toMatchObject({
      state: 'rejected',
      record: { code: 'insufficient_funds', details: { short: 5n } },
    });
    expect(await explain('book', 'a1')).toMatchObject({
      state: 'parked',
      record: undefined,
      parked: [{ id: ids[0], error: { message: expect.stringContaining('ledger is closed') } }],
      behind: { count: 2, first: [{ key: ['a2'] }, { key: ['a3'] }] },
    });
    expect(await explain('book', 'a2')).toMatchObject({
      state: 'held',
      parked: [{ heldBy: ids[0] }],
      behind: { count: 1, first: [{ key: ['a3'] }] },
    });
    expect(await explain('charge', 'doubt')).toMatchObject({
      state: 'unknown',
      run: { step: 'call', idempotencyKey: expect.any(String), error: { message: 'socket hang up' } },
    });
    expect(await explain('book', 'PAID')).toMatchObject({ state: 'none', isOperationKnown: true });
    expect(await explain('boko', 'paid')).toMatchObject({ state: 'none', isOperationKnown: false });
    await expect(explain('book', '')).rejects.toMatchObject(coded('INVALID_KEY'));
  });

  test('explain counts a long lane whose messages were parked together, and shows its start', async () => {
    const { once, box } = await setUpTrouble(harness);
    await Promise.all(range(60).map((n) => box.send({ id: `a${n + 4}` })));
    const behind = present((await once.admin.explain('book', 'a10')).behind);
    expect([behind.count, behind.first.map(({ key }) => key?.[0])]).toEqual([53, range(20).map((n) => `a${n + 11}`)]);
  });

  test('forget lets one key run again, and refuses a key that has not ended', async () => {
    const { once, op, ledger, charge, charges } = await setUpTrouble(harness);
    await once.admin.forget('book', 'paid');
    await expect(once.admin.forget('book', 'paid')).rejects.toMatchObject(coded('NOT_FOUND'));
    await expect(once.admin.forget('charge', 'doubt')).rejects.toMatchObject(coded('BUSY'));
    expect(await op.attempt({ id: 'poor' })).toMatchObject({ status: 'rejected', replayed: true });
    expect((await op.attempt({ id: 'paid' })).status).toBe('applied');
    expect([await ledger(), (await charge.attempt({ id: 'doubt' })).status, charges]).toEqual([
      ['paid', 'paid'],
      'unknown',
      ['doubt'],
    ]);
  });

  test('replicas’ counts add up in every period, with one write each however many calls there are', async () => {
    const { define, replica, once, store } = await setUp(harness, mode);
    let writes = 0;
    async function work(name: string): Promise<void> {
      const own = store();
      const { count } = own.oversight;
      const written = signal();
      own.oversight.count = (...args) => {
        writes++;
        return count(...args).then(written.fire);
      };
      const on = replica({ store: own, counts: '1h' });
      const op = define({}, on, 'né "x"');
      await Promise.all(range(40).map((n) => op({ id: name + (n % 30) })));
      await on.close();
      await written;
    }
    await Promise.all(['a', 'b', 'c'].map(work));
    // The first comes after a second, which a busy machine may reach before it closes.
    expect(writes).toBeLessThanOrEqual(6);
    for (const [period, length] of [
      ['hour', 60],
      ['day', 24],
      ['week', 168],
    ] as const) {
      await eventually(async () => {
        const { operations } = await once.admin.history(period);
        const [{ operation, total, steps }, other] = [at(operations, 0), operations[1]];
        expect([operation, total.applied, total.replayed, steps.length, other]).toEqual([
          'né "x"',
          90,
          30,
          length,
          undefined,
        ]);
        expect(steps.slice(-3).reduce((sum, { applied }) => sum + applied, 0)).toBe(90);
      });
    }
    await expect(once.admin.history('year' as never)).rejects.toMatchObject(coded('INVALID_OPTION'));
  });

  test('counts that cannot be written wait for the next time', async () => {
    const { define, replica, once, store } = await setUp(harness, mode);
    const own = store();
    const { count } = own.oversight;
    let tries = 0;
    own.oversight.count = (...args) => (++tries <= 2 ? Promise.reject(new Error('down')) : count(...args));
    await define({}, replica({ store: own, counts: 10 }))({ id: 'a' });
    await eventually(async () => expect((await once.admin.status()).operations).toMatchObject([{ applied: 1 }]));
  });

  testIf(transactions)('old counts leave the charts and then the store, and their operation stays known', async () => {
    const { once, rows, count } = await setUpTrouble(harness);
    for (const span of [60_000, HOUR_MS])
      await rows.add(undefined, 'onceward_counts', { span }, { starts_at: -200 * HOUR_MS });
    expect((await once.admin.history('week')).operations).toEqual([]);
    await once.admin.prune();
    expect([await count('onceward_counts'), (await once.admin.explain('book', 'x')).isOperationKnown]).toEqual([
      3,
      true,
    ]);
  });

  testIf(transactions)('doctor finds a missing relay, and status follows the outbox through each state', async () => {
    const { once, rows } = await setUp(harness, mode);
    expect(await levels(once, 'relay')).toEqual(['ok']);
    for (const key of [1, 2, 3]) await once.publish('paid', key, { key, orderBy: 'one' });
    expect(await levels(once, 'relay')).toEqual(['warning']);
    await rows.add(undefined, 'onceward_outbox', {}, { created_at: -HOUR_MS });
    const { outbox, needsAttention } = await once.admin.status();
    expect([await levels(once, 'relay'), needsAttention, Math.round(present(outbox).lagMs / HOUR_MS)]).toEqual([
      ['problem'],
      true,
      1,
    ]);
    expect(outbox).toMatchObject({ waiting: 3, failing: 0, held: 0, relays: 0 });

    let isDown = true;
    const relay = await once.relay(async () => isDown && Promise.reject(new Error('no route')));
    const census = async () => (await once.admin.status()).outbox;
    await eventually(async () => expect(await census()).toMatchObject({ waiting: 0, failing: 1, held: 2, relays: 1 }));
    expect(await levels(once, 'relay')).toEqual(['warning']);
    isDown = false;
    await eventually(async () => expect(await census()).toMatchObject({ waiting: 0, failing: 0, held: 0, lagMs: 0 }));
    await relay.stop();
    expect([(await census())?.relays, await levels(once, 'relay')]).toEqual([0, ['ok']]);
  });

  testIf(transactions)('doctor finds clean-up behind, but not for a record that a parked message keeps', async () => {
    const { once, rows, box } = await setUpTrouble(harness);
    await box.send({ id: 'paid', other: 'input' });
    expect(await levels(once, 'cleanup')).toEqual(['ok']);
    await rows.add(undefined, 'onceward_records', { expires_at: NOT_NULL }, { expires_at: -31 * 24 * HOUR_MS });
    expect(await levels(once, 'cleanup')).toEqual(['warning']);
    expect([await once.admin.prune(), await levels(once, 'cleanup')]).toEqual([{ records: 1 }, ['ok']]);
  });

  testIf(transactions)('a retry or a saga that nobody takes up needs attention', async () => {
    const { once, define, rows, replica, parked } = await setUp(harness, mode, { wait: 50 });
    const [box, operator] = [mailbox(), replica()];
    await once.consume(box, define({ handle: timesOut }), { name: 'orders', retry: { attempts: 1 } });
    await box.send({ id: 1 });
    const { id } = at(await parked(), 0);
    const checkout = once.saga('checkout', {
      key: (n: number) => n,
      steps: (first) => first.atomic('reserve', { handle: timesOut }),
    });
    await expect(checkout(1)).rejects.toMatchObject(coded('UNFINISHED'));
    await once.close();
    await operator.admin.parked.retry(id);
    expect([(await operator.admin.status()).needsAttention, await levels(operator, 'progress')]).toEqual([
      false,
      ['ok'],
    ]);
    await rows.add(undefined, 'onceward_parked', {}, { due_at: -HOUR_MS });
    await rows.add(undefined, 'onceward_runs', {}, { due_at: -HOUR_MS, leased_until: -HOUR_MS });
    expect(await operator.admin.status()).toMatchObject({
      needsAttention: true,
      absentConsumers: ['orders'],
      runs: { stuck: 1 },
    });
    expect(await levels(operator, 'progress')).toEqual(['warning', 'warning']);
  });

  testIf(transactions)('doctor finds an old gap', async () => {
    const { once, define, rows } = await setUp(harness, mode);
    const box = mailbox();
    await once.consume(box, define<Entry<number>>({ guard: sequence({ entity: () => 'e', number: (m) => m.id }) }));
    await box.send({ id: 3 });
    expect([await levels(once, 'gaps'), (await once.admin.explain('book', 3)).state]).toEqual([['ok'], 'early']);
    await rows.add(undefined, 'onceward_parked', {}, { parked_at: -HOUR_MS });
    expect(await levels(once, 'gaps')).toEqual(['warning']);
  });
}
