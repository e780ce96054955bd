import { describe, expect, test } from 'vitest';
import { expectVersion, type SendFunction, sequence, transition, version } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Entry, type Lent, setUp } from '../support/application.js';
import type { Mode } from '../support/modes.js';
import { entity, PLACES, rev, setUpThings, type Thing } from '../support/things.js';
import { at, present, schemaOf, statuses, valueIn } from '../support/values.js';
import { coded, eventually, range } from '../support/waiting.js';

const revisions = (...revs: (number | bigint)[]): Thing[] => revs.map((n) => ({ id: 1, rev: n }));

export function guardsSuite(harness: StoreHarness, mode: Mode): void {
  describe.each(PLACES)('with the position in %s', (where) => {
    const start = () => setUpThings(harness, mode, where);

    test('version: the newest wins, and nothing is stored per message', async () => {
      const { guarded, place, logs, count } = await start();
      const op = guarded(version({ entity, version: rev, ...place() }));
      expect(await statuses(op, ...revisions(0, 3, 3, 2, 2n ** 60n, 4))).toEqual([
        'applied',
        'applied',
        'stale',
        'stale',
        'applied',
        'stale',
      ]);
      expect(await op({ id: 1, rev: '3' })).toBeUndefined();
      for (const bad of [undefined, -1, 1.5, 'x'])
        await expect(op({ id: 1, rev: bad })).rejects.toMatchObject(coded('INVALID_INPUT'));
      await expect(op({ rev: 1 })).rejects.toMatchObject(coded('INVALID_KEY'));
      expect([await logs(), await count('onceward_records')]).toEqual([[`0 3 ${2n ** 60n}`], 0]);
    });

    test('version: the same version with other content is a conflict', async () => {
      const { guarded, place, inColumn } = await start();
      // A column has no room for a fingerprint, so there it takes a key.
      const op = guarded(version({ entity, version: rev, ...place() }), inColumn ? { key: (e) => [e.id, e.rev] } : {});
      expect(await statuses(op, { id: 1, rev: 1, name: 'a' }, { id: 1, rev: 1, name: 'b' })).toEqual([
        'applied',
        'conflict',
      ]);
    });

    test('version: an update from before a delete does not bring the entity back', async () => {
      const { guarded, place, once, rows, logs, inColumn } = await start();
      const guard = version({ entity, version: rev, ...place() });
      const update = guarded(guard);
      const remove = guarded(
        guard,
        { handle: (e, { tx }) => rows.remove(tx, 'My Things', { id: e.id }) },
        once,
        'remove',
      );
      await update({ id: 1, rev: 1 });
      if (inColumn) {
        await expect(remove({ id: 1, rev: 3 })).rejects.toMatchObject(coded('ROW_MISSING'));
        expect(await logs()).toEqual(['1']);
        return;
      }
      await remove({ id: 1, rev: 3 });
      expect([await statuses(update, { id: 1, rev: 2 }), await logs()]).toEqual([['stale'], []]);
    });

    test('sequence: each runs once and in order; a Rejection has had its turn, and a failure has not', async () => {
      const { inSequence, broken, logs } = await start();
      const op = inSequence();
      expect(await statuses(op, ...revisions(2, 1, 1, 2, 4, 0))).toEqual([
        'early',
        'applied',
        'stale',
        'applied',
        'early',
        'stale',
      ]);
      await expect(op({ id: 1, rev: 9 })).rejects.toMatchObject(coded('EARLY'));
      expect(await statuses(op, { id: 1, rev: 3, isRefused: true }, ...revisions(4))).toEqual(['rejected', 'applied']);
      broken.add(5);
      const [failed, next] = await Promise.allSettled([op.attempt({ id: 1, rev: 5 }), op.attempt({ id: 1, rev: 6 })]);
      expect([failed.status, valueIn(next), await logs()]).toEqual(['rejected', { status: 'early' }, ['1 2 4']]);
    });

    test('sequence: a key that is resent under a new number uses that number up', async () => {
      const { inSequence, logs } = await start();
      const op = inSequence({ key: (e) => e.order, fingerprint: false });
      const inputs = ['a1', 'a3', 'a2', 'a3', 'b4', 'b4'].map((name) => ({
        id: 1,
        order: name.charAt(0),
        rev: name.charAt(1),
      }));
      expect(await statuses(op, ...inputs)).toEqual([
        'applied',
        'early',
        'replayed',
        'replayed',
        'applied',
        'replayed',
      ]);
      expect(await logs()).toEqual(['1 4']);
    });

    test('a handler cannot move the position that it is running for', async () => {
      const { inSequence, once, logs } = await start();
      const inner = inSequence({}, once, 'inner');
      const outer = inSequence({ handle: (e, { tx }) => inner({ id: present(e.target), rev: e.rev }, { tx }) });
      await inner({ id: 1, rev: 1 });
      await expect(outer({ id: 1, rev: 2, target: 1 })).rejects.toMatchObject(coded('TRANSACTION_MISUSE'));
      await inner({ id: 2, rev: 1 });
      await outer({ id: 1, rev: 2, target: 2 });
      expect(await logs()).toEqual(['1', '1 2']);
    });

    test('first writes that race across replicas run once', async () => {
      const { inSequence, replica, logs, inColumn } = await start();
      const spell = (id: number, zeros: number) => (inColumn ? '0'.repeat(zeros) + id : id);
      const ops = range(3).map(() => inSequence({ fingerprint: false }, replica({ wait: '60s' })));
      const outcomes = await Promise.all(
        ops.map((op, n) => statuses(op, ...range(30).map((id) => ({ id: spell(id, n), rev: 1 })))),
      );
      expect(outcomes.flat().sort()).toEqual([...Array(30).fill('applied'), ...Array(60).fill('stale')]);
      expect(await logs()).toEqual(Array(30).fill('1'));
    });

    test('expectVersion: one of two writers wins, and its retry is a replay', async () => {
      const { guarded, place, replica, logs } = await start();
      const guard = expectVersion({ entity, expected: rev, ...place() });
      const writer = () => guarded(guard, { key: (e) => e.request }, replica());
      const [one, two] = [writer(), writer()];
      const inputs = ['one', 'two'].map((request) => ({ id: 1, rev: 0, request }));
      const first = (await Promise.all([statuses(one, at(inputs, 0)), statuses(two, at(inputs, 1))])).flat();
      expect(first.toSorted()).toEqual(['applied', 'conflict']);
      expect(await statuses(one, ...inputs)).toEqual(
        first.map((status) => (status === 'applied' ? 'replayed' : status)),
      );
      expect(await statuses(two, { id: 1, rev: 2, request: 'ahead' }, { id: 1, rev: 1, request: 'next' })).toEqual([
        'conflict',
        'applied',
      ]);
      await expect(guarded(guard)({ id: 1, rev: 2 })).rejects.toMatchObject(coded('INVALID_KEY'));
      expect(await logs()).toEqual(['0 1']);
    });

    test('transition: a step that comes early runs when another operation has led there', async () => {
      const { guarded, place, once, consume, settlesTo } = await start();
      const step = (from: (string | null)[], to: string) =>
        guarded(transition({ entity, from, to, ...place('state') }), { key: rev }, once, to);
      const [authorize, capture] = [step([null], 'autorisé'), step(['autorisé'], 'captured')];
      await (await consume(capture))({ id: 1, rev: 'capture' });
      expect((await once.admin.gaps.list()).items).toMatchObject([
        { entity: ['1'], position: undefined, needs: ['autorisé'] },
      ]);
      await authorize({ id: 1, rev: 'authorize' });
      await settlesTo('authorize capture');
      expect(await statuses(capture, { id: 1, rev: 'again' })).toEqual(['stale']);
      expect(await statuses(authorize, { id: 1, rev: 'authorize' }, { id: 1, rev: 'again' })).toEqual([
        'replayed',
        'early',
      ]);
    });

    test('an open gap shows in admin, until its message comes or an operator skips it', async () => {
      const { inSequence, once, consume, parked, settlesTo } = await start();
      const send = await consume(inSequence());
      await send(...revisions(1, 4, 3, 8, 7));
      expect(new Set((await parked()).map(({ state }) => state))).toEqual(new Set(['early']));
      const gaps = async () => (await once.admin.gaps.list()).items;
      expect(await gaps()).toMatchObject([
        { operation: 'book', entity: ['1'], position: '1', needs: ['2'], waiting: 4 },
      ]);
      await send(...revisions(2));
      await eventually(async () => expect(await gaps()).toMatchObject([{ position: '4', needs: ['6'], waiting: 2 }]));
      await once.admin.gaps.skip(at(await gaps(), 0).id);
      await settlesTo('1 2 3 4 7 8');
    });

    test('a discarded message still advances its sequence, whether it failed, was invalid or was early', async () => {
      const { inSequence, once, consume, broken, parked, settlesTo } = await start();
      const input = schemaOf<Thing>((e) => !e.isInvalid);
      const send = await consume(inSequence({ input }));
      broken.add(2);
      await send(...revisions(1, 2, 3, 4), { id: 1, rev: 5, isInvalid: true }, ...revisions(6));
      const found = await parked();
      const [failed, early, invalid] = [at(found, 0), at(found, 2), at(found, 3)];
      for (const { id } of [invalid, early]) await once.admin.parked.discard(id);
      expect((await parked()).map(({ key }) => key?.[1])).toEqual(['2', '3', '6']);
      await once.admin.parked.discard(failed.id);
      await settlesTo('1 3 6');
    });
  });

  test('a column needs no table of ours, and two spellings of an id are one row', async () => {
    const db = await harness.create();
    const { define, replica } = await setUp(harness, mode);
    await db.rows.create('things', { id: 'key', rev: 'integer' });
    await db.rows.insert(undefined, 'things', { id: 7, rev: 1 });
    const guard = sequence({ entity, number: rev, column: { table: 'things', id: 'id', name: 'rev' } });
    const op = define<Thing>(
      { key: undefined, guard, fingerprint: false, handle() {} },
      replica({ store: db.store() }),
    );
    const outcomes = await statuses(op, { id: 7, rev: 2 }, { id: '007', rev: 2 }, { id: '07', rev: 1 });
    expect([outcomes.sort(), await db.rows.select(undefined, 'things')]).toEqual([
      ['applied', 'stale', 'stale'],
      [{ id: 7, rev: 2 }],
    ]);
  });

  test('ofProducer drops repeats and waits out gaps, with one row per stream', async () => {
    const { define, once, count, ledger, parked } = await setUp(harness, mode);
    const sent: Parameters<SendFunction>[0][] = [];
    for (const id of ['a1', 'a2', 'a3', 'a4', 'b1'])
      await once.publish('t', { id }, { key: id, orderBy: id.charAt(0) });
    await once.admin.outbox.discard(at((await once.admin.outbox.list()).items, 2).id);
    await once.relay((message) => sent.push(message));
    await eventually(() => expect(sent).toHaveLength(4));
    const records = await count('onceward_records');

    async function deliver(start: 'first' | 'next', ...ids: string[]): Promise<void> {
      const op = define({ key: undefined, guard: sequence.ofProducer({ start }) }, once, start);
      const messages = ids.map((id) => sent.find(({ payload }) => (payload as Entry).id === id) ?? { body: { id } });
      await (await once.consume(messages, op)).done;
    }
    await deliver('first', 'a4', 'a2', 'a2', 'a1', 'a1', 'unstamped');
    await deliver('next', 'a2', 'a1', 'a4', 'a2');
    expect(await ledger()).toEqual(['a1', 'a2', 'a4', 'a2', 'a4']);
    expect([await count('onceward_positions'), await count('onceward_records')]).toEqual([2, records]);
    expect(await parked()).toMatchObject([
      { reason: 'invalid', error: { message: expect.stringContaining('orderBy') } },
      { reason: 'conflict', headers: { 'onceward-sequence': '1' } },
    ]);
  });

  test('ofProducer from the next message does not lose a first message that fails', async () => {
    const { define, once, book, ledger } = await setUp(harness, mode);
    let hasFailed = false;
    async function handle(m: Entry, { tx }: Lent): Promise<void> {
      await book(tx, m.id);
      if (hasFailed) return;
      hasFailed = true;
      throw new Error('once');
    }
    const op = define({ key: undefined, guard: sequence.ofProducer({ start: 'next' }), handle });
    const stamped = (id: string) => ({
      body: { id },
      headers: { 'onceward-producer': 'p', 'onceward-stream': 's', 'onceward-sequence': id },
    });
    await (await once.consume(['7', '8', '9'].map(stamped), op, { retry: { minDelay: 1 } })).done;
    expect(await ledger()).toEqual(['7', '8', '9']);
  });
}
