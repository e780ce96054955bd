import { expect, test, vi } from 'vitest';
import type { StoreHarness } from '../harness/harness.js';
import { NOT_NULL } from '../harness/rows.js';
import { type Entry, type Lent, type Options, setUp } from '../support/application.js';
import { mailbox } from '../support/mailbox.js';
import { at } from '../support/values.js';
import { events, eventually, range } from '../support/waiting.js';

const DAY_MS = 24 * 3600 * 1000;

export function retentionSuite(harness: StoreHarness): void {
  async function start(options?: Options) {
    const context = await setUp(harness, 'group', options);
    /** Moves everything that is stored so far into the past. */
    async function age(days: number): Promise<void> {
      const ms = days * DAY_MS;
      await context.rows.add(undefined, 'onceward_records', { expires_at: null }, { created_at: -ms });
      await context.rows.add(
        undefined,
        'onceward_records',
        { expires_at: NOT_NULL },
        { created_at: -ms, expires_at: -ms },
      );
      await context.rows.add(undefined, 'onceward_parked', {}, { parked_at: -ms });
    }
    return { ...context, age, prune: async () => (await context.once.admin.prune()).records };
  }
  const daysAgo = (days: number): Date => new Date(Date.now() - days * DAY_MS);

  test('a record is kept for 30 days, or for as long as its operation says', async () => {
    const { define, once, age, prune } = await start();
    const ops = [define(), define({ keep: '1h' }, once, 'brief'), define({ keep: 'forever' }, once, 'lasting')];
    const statuses = () => Promise.all(ops.map(async (op) => (await op.attempt({ id: 'a' })).status));
    await statuses();
    await age(29.9);
    expect(await prune()).toBe(1);
    expect(await statuses()).toEqual(['replayed', 'applied', 'replayed']);
    await age(0.2);
    expect(await prune()).toBe(2);
    expect(await statuses()).toEqual(['applied', 'applied', 'replayed']);
  });

  test.each([-1, 1])('a worker whose clock is off by %i hour makes no difference', async (hours) => {
    const { define, prune, rows } = await start({ keep: '30m' });
    const before = Date.now();
    vi.setSystemTime(before + hours * 3600_000);
    try {
      await define()({ id: 'a' });
      expect(await prune()).toBe(0);
    } finally {
      vi.useRealTimers();
    }
    const { expires_at } = at(await rows.select(undefined, 'onceward_records'), 0);
    expect(Number(expires_at) - 1800_000).toBeGreaterThanOrEqual(before - 1);
    expect(Number(expires_at) - 1800_000).toBeLessThanOrEqual(Date.now() + 1);
  });

  test('clean-up runs by itself', async () => {
    const { define, count } = await start({ keep: '1ms', cleanup: '20ms' });
    const pruned = events('pruned');
    await define()({ id: 'a' });
    expect(await pruned.reach(1)).toEqual([{ application: 'shop', records: 1 }]);
    expect(await count('onceward_records')).toBe(0);
  });

  test('two replicas clean up at once, in batches, while traffic flows', async () => {
    const { define, once, replica, age, count } = await start();
    const op = define({ handle: () => {} });
    await Promise.all(range(2500).map((id) => op({ id })));
    await age(31);
    const batches = events('pruned');
    const [one, two] = await Promise.all([
      once.admin.prune(),
      replica().admin.prune(),
      ...range(300).map((id) => op({ id: `new ${id}` })),
    ]);
    expect(one.records + two.records).toBe(2500);
    expect(batches.seen.length).toBeGreaterThan(2);
    expect(await count('onceward_records')).toBe(300);
  });

  test('a record stays while a parked message refers to it', async () => {
    const { define, once, age, prune, parked, ledger } = await start();
    const box = mailbox();
    await once.consume(box, define());
    await box.send({ id: 'a', amount: 1 });
    await box.send({ id: 'a', amount: 2 });
    await age(400);
    expect(await prune()).toBe(0);
    const { id } = at(await parked(), 0);
    const again = events('parked');
    await once.admin.parked.retry(id);
    expect(await again.reach(1)).toMatchObject([{ id, reason: 'conflict' }]);
    await once.admin.parked.discard(id);
    expect([await prune(), await ledger()]).toEqual([1, ['a']]);
  });

  test('a delivery from a time that has been forgotten is parked, until an operator vouches for it', async () => {
    const { define, once, age, prune, parked, ledger, count } = await start();
    const [box, otherBox] = [mailbox(), mailbox()];
    await once.consume(box, define({ orderBy: () => 'one lane' }));
    await once.consume(otherBox, define({}, once, 'other'));
    await box.send({ id: 'forgotten' });
    await age(20);
    await box.send({ id: 'remembered' });
    await age(20);
    await prune();
    await box.send({ id: 'forgotten' }, { timestamp: daysAgo(41) });
    await box.send({ id: 'remembered' }, { timestamp: daysAgo(41) });
    await box.send({ id: 'late but new' }, { timestamp: daysAgo(39) });
    await otherBox.send({ id: 'another operation' }, { timestamp: daysAgo(41) });
    const found = await parked();
    expect(found).toMatchObject([{ reason: 'too-old', state: 'parked', key: ['forgotten'] }]);
    expect(await ledger()).toEqual(['forgotten', 'remembered', 'late but new', 'another operation']);
    expect(await count('onceward_records')).toBe(3);

    await once.admin.parked.retry(at(found, 0).id);
    await eventually(async () => expect(await parked()).toEqual([]));
    expect((await ledger()).at(-1)).toBe('forgotten');
  });

  test('a message parked without a key is not run after its copy has been applied and forgotten', async () => {
    const { define, once, age, prune, parked, ledger } = await start();
    let field = 'misspelt';
    const box = mailbox();
    await once.consume(box, define<Record<string, string>>({ key: (m) => m[field] }));
    await box.send({ id: 'a' });
    await age(1);
    field = 'id';
    await box.send({ id: 'a' });
    await age(31);
    await prune();
    const again = events('parked');
    await once.admin.parked.retry(at(await parked(), 0).id);
    expect(await again.reach(1)).toMatchObject([{ reason: 'too-old' }]);
    expect(await ledger()).toEqual(['a']);
  });

  test('a message does not grow too old by being parked', async () => {
    const { define, once, age, prune, parked, ledger, book } = await start();
    let isBroken = true;
    const box = mailbox();
    const handle = (m: Entry, { tx }: Lent) =>
      isBroken && m.id === 'a' ? Promise.reject(new Error('bug')) : book(tx, m.id);
    await once.consume(box, define({ handle }), { retry: { attempts: 1 } });
    await box.send({ id: 'a' }, { timestamp: daysAgo(50) });
    await box.send({ id: 'b' });
    await age(31);
    expect(await prune()).toBe(1);
    isBroken = false;
    await once.admin.parked.retry(at(await parked(), 0).id);
    await eventually(async () => expect(await ledger()).toEqual(['b', 'a']));
  });
}
