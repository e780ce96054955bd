import { expect, test } from 'vitest';
import { messageOf } from '../../../core/errors.js';
import { type Emit, Rejection, type Relay, type SendFunction } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { type Entry, type Lent, type Options, setUp } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import type { Mode } from '../support/modes.js';
import { at, present, valueIn } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

type Sent = Parameters<SendFunction>[0];

/** `sent` has what the sink took; it refuses the payloads in `refusing`. */
async function start(harness: StoreHarness, mode?: Mode, options?: Options) {
  const context = await setUp(harness, mode, options);
  const sent: Sent[] = [];
  const refusing = new Set();
  async function sink(message: Sent): Promise<void> {
    await new Promise(setImmediate);
    if (refusing.has(message.payload)) throw new Error(`no room \0 for ${message.payload}`);
    sent.push(message);
  }
  const unsent = async () => (await context.once.admin.outbox.list({ limit: 1000 })).items;
  return {
    ...context,
    sent,
    sink,
    refusing,
    unsent,
    payloads: (prefix = '') =>
      sent.map(({ payload }) => payload).filter((payload) => String(payload).startsWith(prefix)),
    drained: () => eventually(async () => expect(await context.count('onceward_outbox')).toBe(0)),
    /** `a1` is the first of the orderBy value `a`. */
    publish: (...names: string[]) =>
      Promise.all(names.map((name) => context.once.publish('t', name, { key: name, orderBy: name.charAt(0) }))),
  };
}

const numberOf = ({ headers }: Sent): number => Number(headers['onceward-sequence']);

export function emitSuite(harness: StoreHarness, mode: Mode): void {
  test('a message is sent if, and only if, its handler’s transaction commits, and not again on a replay', async () => {
    const { define, once, sink, sent, drained } = await start(harness, mode);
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
    const { define, replica, once, rows, sink, sent, drained } = await start(harness, mode);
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
      const { define, once, sql, sink, payloads, drained } = await start(harness, mode);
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
    const { define, unsent } = await start(harness, mode, { limits: { inputBytes: 1000 } });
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

export function relaySuite(harness: StoreHarness): void {
  test('once.emit joins any transaction, and refuses what is not one', async () => {
    const { once, begin, notTransactions, sink, sent, drained } = await start(harness);
    await once.relay(sink);
    for (const how of ['rollback', 'commit'] as const) {
      const { tx, end } = await begin();
      await once.emit(tx, 't', how, { orderBy: 1 });
      await end(how);
    }
    await once.transaction((tx) =>
      Promise.all(['lent', 'second'].map((payload) => once.emit(tx, 't', payload, { orderBy: 1 }))),
    );
    for (const tx of await notTransactions())
      await expect(once.emit(tx, 't', 1)).rejects.toMatchObject(coded('NOT_IN_TRANSACTION'));
    await drained();
    expect(sent.map((message) => `${numberOf(message)} ${message.payload}`)).toEqual([
      '1 commit',
      '2 lent',
      '3 second',
    ]);
  });

  test('publish stores one message per topic and key, with text kept as it is', async () => {
    const { once, replica, sink, sent, drained } = await start(harness);
    const payload = { text: "'); drop table x; -- \0 \ud800 😀 \\", big: 2n ** 64n };
    const topic = `it's "NULL", {é}`;
    const calls = [once, once, replica()].map((each, n) =>
      each.publish(topic, payload, { key: 'k', headers: { '\\': `${n}\0` } }),
    );
    const [id, ...others] = await Promise.all(calls);
    expect(others).toEqual([id, id]);
    await expect(once.publish(topic, 'other', { key: 'k' })).rejects.toMatchObject(coded('CONFLICT'));
    await expect(once.publish(topic, 1, {} as never)).rejects.toMatchObject(coded('INVALID_KEY'));
    await once.publish('another topic', 1, { key: 'k' });
    await once.relay(sink);
    await drained();
    expect(await once.publish(topic, payload, { key: 'k' })).toBe(id);
    await drained();
    expect(sent).toHaveLength(2);
    const first = at(sent, 0);
    expect([first.id, first.topic, first.payload, first.headers]).toEqual([
      id,
      topic,
      payload,
      { '\\': expect.stringMatching(/^\d\0$/) },
    ]);
  });

  testIf(harness.capabilities.parallelWrites)(
    'a row that commits late is not skipped, nor overtaken in its stream',
    async () => {
      const { once, begin, sink, payloads, publish, drained } = await start(harness);
      await once.relay(sink);
      const late = await begin();
      await once.emit(late.tx, 't', 'a1', { orderBy: 'a' });
      // Long enough for the relay's own look back to have moved past the open row.
      const until = performance.now() + 2500;
      for (let n = 0; performance.now() < until; n++) await publish(`b${n}`).then(drained);
      const follower = publish('a2');
      await late.end('commit');
      await follower;
      await drained();
      expect(payloads('a')).toEqual(['a1', 'a2']);
    },
  );

  test.each(['retry', 'discard'] as const)(
    'a refused message shows its error, and holds back its own stream only, until a %s',
    async (action) => {
      const { once, replica, sink, sent, refusing, unsent, payloads, publish, drained } = await start(harness);
      const refusals = events('refused');
      refusing.add('a2');
      await publish('a1', 'a2', 'a3', 'b1');
      const first = await once.relay(sink);
      await refusals.reach(2);
      await first.stop();
      await replica().relay(sink);
      await publish('a4', 'b2');
      await eventually(async () =>
        expect((await unsent()).map(({ state }) => state)).toEqual(['failing', 'held', 'held']),
      );
      expect([payloads('a'), payloads('b')]).toEqual([['a1'], ['b1', 'b2']]);
      const failing = at((await once.admin.outbox.list({ state: 'failing', topic: 't' })).items, 0);
      const shown = await once.admin.outbox.show(failing.id);
      expect(shown).toMatchObject({
        orderBy: ['a'],
        sequence: 2,
        body: Buffer.from('"a2"'),
        error: { message: 'no room \0 for a2' },
      });
      expect(shown?.attempts).toBeGreaterThanOrEqual(2);

      if (action === 'retry') refusing.clear();
      await eventually(() => once.admin.outbox[action](failing.id));
      await drained();
      const stamps = sent
        .filter(({ payload }) => String(payload)[0] === 'a')
        .map((m) => [numberOf(m), m.headers['onceward-previous']].join());
      expect(stamps).toEqual(action === 'retry' ? ['1,', '2,', '3,', '4,'] : ['1,', '3,1', '4,']);
      if (action === 'retry') expect(sent.find(({ payload }) => payload === 'a2')?.id).toBe(failing.messageId);
    },
  );

  test('discarding the last messages of a stream leaves no gap for the next', async () => {
    const { once, sink, sent, unsent, publish, drained } = await start(harness);
    await publish('a1', 'a2', 'a3');
    for (const { id } of (await unsent()).slice(1)) await once.admin.outbox.discard(id);
    await publish('a4', 'a5');
    await once.relay(sink);
    await drained();
    expect(sent.map((m) => [numberOf(m), m.headers['onceward-previous']].join())).toEqual(['1,', '4,1', '5,']);
  });

  test('a backlog of several pages leaves in order, past a long held stream, and the producer id outlives its relay', async () => {
    const { once, replica, sink, sent, refusing, payloads, publish, count, drained } = await start(harness);
    const names = (prefix: string, length: number): string[] => range(length).map((n) => `${prefix}${n}`);
    refusing.add('a0');
    await publish(...names('a', 4500));
    await publish(...names('b', 300));
    const relay = await once.relay(sink);
    await eventually(async () => expect(await count('onceward_outbox')).toBe(4500));
    await relay.stop();
    refusing.clear();
    await replica().relay(sink);
    await drained();
    expect([payloads('b'), payloads('a')]).toEqual([names('b', 300), names('a', 4500)]);
    expect(new Set(sent.map(({ headers }) => headers['onceward-producer'])).size).toBe(1);
  });

  test('a relay sends its own application’s messages, of its own topics', async () => {
    const { once, replica, sink, payloads, unsent } = await start(harness);
    await replica({ name: 'other' }).publish('wanted', 'theirs', { key: 1 });
    await once.publish('unwanted', 'left', { key: 1 });
    await once.publish('wanted', 'ours', { key: 1 });
    await once.relay(sink, { topics: ['wanted'] });
    await eventually(async () => expect(await unsent()).toMatchObject([{ topic: 'unwanted', state: 'waiting' }]));
    expect(payloads()).toEqual(['ours']);
  });

  test('of two relays one works, and the other takes over when it stops', async () => {
    const { once, replica, publish, drained } = await start(harness);
    const sentBy: unknown[][] = [[], []];
    const relays: Relay[] = [];
    for (const [n, each] of [once, replica()].entries())
      relays.push(await each.relay(({ payload }) => at(sentBy, n).push(payload)));
    await publish('a1', 'a2').then(drained);
    const leader = sentBy.findIndex(({ length }) => length > 0);
    await present(relays[leader]).stop();
    await publish('a3').then(drained);
    expect([sentBy[leader], sentBy[1 - leader]]).toEqual([['a1', 'a2'], ['a3']]);
  });

  test('a message counts as sent only on its confirmation, and one that gets none is sent again under its id', async () => {
    const { once, publish, unsent, drained } = await start(harness);
    const [refusals, firstTry] = [events('refused'), signal()];
    const ids: string[] = [];
    await once.relay(
      ({ id }) => {
        firstTry.fire();
        return ids.push(id) === 1 ? new Promise(() => {}) : undefined;
      },
      { timeout: '300ms' },
    );
    const [id] = await publish('a1');
    await firstTry;
    await expect(once.admin.outbox.discard(at(await unsent(), 0).id)).rejects.toMatchObject(coded('BUSY'));
    await drained();
    expect([ids, messageOf(at(refusals.seen, 0).error)]).toEqual([
      [id, id],
      expect.stringContaining('No confirmation'),
    ]);
  });
}
