import { expect } from 'vitest';
import { coded } from '../../support/waiting.js';
import { soon } from './shared.js';

const ACCOUNT = ['tenant é', 7];
const HEADERS = { trace: 'é😀', quote: '\'"\\' };

const unsentOf = async (once, topic) => (await once.admin.outbox.list({ topic })).items;
const emit = (once, ...message) => once.transaction((tx) => once.emit(tx, ...message));

/** Everything that leaves for a topic, in order. */
async function drain(once, topic) {
  const sent = [];
  const send = ({ id, orderingKey, headers, timestamp, body }) =>
    void sent.push({ id, orderingKey, headers, at: timestamp.getTime(), body: body.toString() });
  await once.relay(send, { topics: [topic] });
  await soon(async () => expect(await unsentOf(once, topic)).toEqual([]));
  return sent;
}

const noted = async (once, topic) =>
  (await unsentOf(once, topic)).map(({ messageId, createdAt }) => ({ id: messageId, at: createdAt.getTime() }));

export const outbox = {
  'a stream leaves with its old ids and numbers, and the next number follows': {
    needsTransactions: true,
    async write({ once }) {
      for (const n of [1, 2, 3, 4, 5]) await emit(once, 'débité', { n }, { orderBy: ACCOUNT, headers: HEADERS });
      const rows = await unsentOf(once, 'débité');
      for (const n of [3, 5]) await once.admin.outbox.discard(rows[n - 1].id);
      let first = {};
      function send({ payload, headers }) {
        if (payload.n > 1) throw new Error('The queue é is full.');
        first = headers;
      }
      const relay = await once.relay(send, { topics: ['débité'] });
      await soon(async () =>
        expect(await unsentOf(once, 'débité')).toMatchObject([{ state: 'failing' }, { state: 'held' }]),
      );
      await relay.stop();
      return {
        producer: first['onceward-producer'],
        stream: first['onceward-stream'],
        unsent: await noted(once, 'débité'),
      };
    },
    async open({ once }, { producer, stream, unsent: [second, fourth] }) {
      expect(await unsentOf(once, 'débité')).toMatchObject([
        { state: 'failing', sequence: 2, orderBy: ['tenant é', '7'], error: { message: 'The queue é is full.' } },
        { state: 'held', sequence: 4 },
      ]);
      const id = await emit(once, 'débité', { n: 6 }, { orderBy: ACCOUNT, headers: HEADERS });
      const numbered = (n, previous) => ({
        orderingKey: '["tenant é","7"]',
        body: `{"n":${n}}`,
        headers: {
          ...HEADERS,
          'onceward-producer': producer,
          'onceward-stream': stream,
          'onceward-sequence': String(n),
          'onceward-previous': previous,
        },
      });
      expect(await drain(once, 'débité')).toEqual([
        { ...second, ...numbered(2) },
        { ...fourth, ...numbered(4, '2') },
        { id, at: expect.any(Number), ...numbered(6, '4') },
      ]);
    },
  },

  'unordered messages leave as they were, and a published key is remembered': {
    needsTransactions: true,
    async write({ once }) {
      await emit(once, 'mail', { id: 2n ** 64n, text: 'é😀\0' });
      await once.publish('mail', { b: 1, a: [2] }, { key: ['order', 7], headers: HEADERS });
      return { unsent: await noted(once, 'mail') };
    },
    async open({ once }, { unsent: [emitted, published] }) {
      expect(await once.publish('mail', { a: [2], b: 1 }, { key: ['order', 7] })).toBe(published.id);
      await expect(once.publish('mail', { b: 2 }, { key: ['order', 7] })).rejects.toMatchObject(coded('CONFLICT'));
      expect(await drain(once, 'mail')).toEqual([
        { ...emitted, headers: {}, body: '{"id":18446744073709551616,"text":"é😀\\u0000"}' },
        { ...published, headers: HEADERS, body: '{"b":1,"a":[2]}' },
      ]);
    },
  },
};
