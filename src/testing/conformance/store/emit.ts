import { expect, test } from 'vitest';
import { type Emit, Rejection } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import type { Entry, Lent } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { numberOf, setUpOutbox } from '../support/outbox.js';
import { at, valueIn } from '../support/values.js';
import { range } from '../support/waiting.js';

export function emitSuite(harness: StoreHarness, mode: Mode): void {
  test('a message is sent if, and only if, its handler’s transaction commits, and not again on a replay', async () => {
    const { define, once, sink, sent, drained } = await setUpOutbox(harness, mode);
    const op = define({
      orderBy: () => 'one lane',
      handle(m, { emit }) {
        const id = emit('debited', m, { orderBy: 'one stream' });
        m.id = 'edited after the emit';
        if (m.trouble) throw m.trouble === 'rejects' ? new Rejection('no') : new Error('boom');
        return id;
      },
    });
    const inputs = [{ id: 1 }, { id: 2, trouble: 'throws' }, { id: 3, trouble: 'rejects' }, { id: 1 }, { id: 4 }];
    const results = await Promise.allSettled(inputs.map((input) => op(input)));
    await op({ id: 4 });
    await once.relay(sink);
    await drained();
    expect(sent.map((message) => [message.id, message.payload, numberOf(message)])).toEqual([
      [valueIn(at(results, 0)), { id: 1 }, 1],
      [valueIn(at(results, 4)), { id: 4 }, 2],
    ]);
  });

  test('from several replicas, a stream’s numbers have no gaps and are in commit order', async () => {
    const { define, replica, once, rows, sink, sent, drained } = await setUpOutbox(harness, mode);
    await rows.create('counters', { id: 'key', n: 'integer' });
    for (const id of range(3)) await rows.insert(undefined, 'counters', { id, n: 0 });
    async function handle({ id }: Entry<number>, { tx, emit }: Lent): Promise<void> {
      // The row's lock makes its count the order of the commits.
      await rows.add(tx, 'counters', { id: id % 3 }, { n: 1 });
      const { n } = at(await rows.select(tx, 'counters', { id: id % 3 }), 0);
      emit('counted', n, { orderBy: id % 3 });
      if (id % 10 === 9) throw new Error('rolled back');
    }
    const ops = [define({ handle }), define({ handle }, replica())];
    await once.relay(sink);
    await Promise.allSettled(range(150).map((id) => at(ops, id % 2)({ id })));
    await drained();
    const streams = [...new Set(sent.map(({ orderingKey }) => orderingKey))];
    const inOrder = range(45).map((n) => [n + 1, n + 1]);
    expect(
      streams.map((stream) => sent.filter((m) => m.orderingKey === stream).map((m) => [m.payload, numberOf(m)])),
    ).toEqual([inOrder, inOrder, inOrder]);
  });

  testIf(harness.capabilities.sql)(
    'messages keep their order, and follow savepoints, however they are emitted',
    async () => {
      const { define, once, sql, sink, payloads, drained } = await setUpOutbox(harness, mode);
      const stream = { orderBy: 'one stream' };
      const { mysqlSyntax } = harness.capabilities;
      const name = mysqlSyntax ? '`my; point`' : '"my; point"';
      function innerHandle(m: Entry, { emit }: Lent): void {
        emit('t', m.id, stream);
        if (m.throws) throw new Error('boom');
      }
      const inner = define({ handle: innerHandle }, once, 'inner');
      const op = define({
        orderBy: () => 1,
        async handle({ id }, { tx, emit }) {
          emit('t', `${id} first`, stream);
          await sql(tx, `SAVEPOINT ${name}`);
          emit('t', 'undone', stream);
          await sql(tx, 'savepoint inner_one');
          await once.emit(tx, 't', 'undone too', stream);
          await sql(tx, 'release savepoint inner_one');
          await sql(tx, `rollback ${mysqlSyntax ? 'work' : 'transaction'} to savepoint ${name}`);
          await once.emit(tx, 't', `${id} second`, stream);
          await inner({ id: `${id} failed`, throws: true }, { tx }).catch(() => {});
          await inner({ id: `${id} third` }, { tx });
        },
      });
      await Promise.all([op({ id: 'a' }), op({ id: 'b' })]);
      await once.relay(sink);
      await drained();
      expect(payloads()).toEqual(['a first', 'a second', 'a third', 'b first', 'b second', 'b third']);
    },
  );

  test('an emit after its handler has ended throws, and a bad one fails the handler', async () => {
    const { define, unsent } = await setUpOutbox(harness, mode, { limits: { inputBytes: 1000 } });
    const bad: unknown[][] = [
      ['', 1],
      ['t'.repeat(256), 1],
      ['t', undefined],
      ['t', { lost: new Map([[1, 2]]) }],
      ['t', Number.NaN],
      ['t', 'x'.repeat(1000)],
      ['t', 1, { orderBy: '' }],
      ['t', 1, { headers: { 'onceward-sequence': '1' } }],
      ['t', 1, { headers: { n: 1 } }],
    ];
    let kept: Emit;
    const op = define({
      handle({ id }, { emit }) {
        kept = emit;
        if (typeof id === 'number') emit(...(at(bad, id) as Parameters<Emit>));
      },
    });
    for (const id of bad.keys()) await expect(op({ id })).rejects.toMatchObject({ name: 'OncewardError' });
    await op({ id: 'fine' });
    expect(() => kept('t', 'late')).toThrow('has ended');
    expect(await unsent()).toEqual([]);
  });
}
