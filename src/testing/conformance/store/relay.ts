import { expect, test } from 'vitest';
import { messageOf } from '../../../core/errors.js';
import type { Relay } from '../../../index.js';
import type { StoreHarness } from '../harness/harness.js';
import { testIf } from '../support/capabilities.js';
import { numberOf, setUpOutbox } from '../support/outbox.js';
import { at, present } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

export function relaySuite(harness: StoreHarness): void {
  test('once.emit joins any transaction, and refuses what is not one', async () => {
    const { once, begin, notTransactions, sink, sent, drained } = await setUpOutbox(harness);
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
    const { once, replica, sink, sent, drained } = await setUpOutbox(harness);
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
      const { once, begin, sink, payloads, publish, drained } = await setUpOutbox(harness);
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
      const { once, replica, sink, sent, refusing, unsent, payloads, publish, drained } = await setUpOutbox(harness);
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
    const { once, sink, sent, unsent, publish, drained } = await setUpOutbox(harness);
    await publish('a1', 'a2', 'a3');
    for (const { id } of (await unsent()).slice(1)) await once.admin.outbox.discard(id);
    await publish('a4', 'a5');
    await once.relay(sink);
    await drained();
    expect(sent.map((m) => [numberOf(m), m.headers['onceward-previous']].join())).toEqual(['1,', '4,1', '5,']);
  });

  test('a backlog of several pages leaves in order, past a long held stream, and the producer id outlives its relay', async () => {
    const { once, replica, sink, sent, refusing, payloads, publish, count, drained } = await setUpOutbox(harness);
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
    const { once, replica, sink, payloads, unsent } = await setUpOutbox(harness);
    await replica({ name: 'other' }).publish('wanted', 'theirs', { key: 1 });
    await once.publish('unwanted', 'left', { key: 1 });
    await once.publish('wanted', 'ours', { key: 1 });
    await once.relay(sink, { topics: ['wanted'] });
    await eventually(async () => expect(await unsent()).toMatchObject([{ topic: 'unwanted', state: 'waiting' }]));
    expect(payloads()).toEqual(['ours']);
  });

  test('of two relays one works, and the other takes over when it stops', async () => {
    const { once, replica, publish, drained } = await setUpOutbox(harness);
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
    const { once, publish, unsent, drained } = await setUpOutbox(harness);
    const [refusals, firstTry] = [events('refused'), signal()];
    const ids: string[] = [];
    await once.relay(
      ({ id }) => {
        firstTry.fire();
        return ids.push(id) === 1 ? new Promise(() => {}) : undefined;
      },
      { timeout: '3s' },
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
