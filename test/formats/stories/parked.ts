import { expect } from 'vitest';
import { mailbox } from '../../support/mailbox.js';
import { feed, key, parkedOf, soon, untilNoneParked } from './shared.js';

const ENVELOPE = {
  id: 'm-é',
  topic: 'débits',
  headers: { b: 'quote\'" slash\\ nul\0', a: '😀', lone: '\ud800' },
  timestamp: new Date('2020-02-29T12:34:56.789Z'),
  orderingKey: 'account é',
};
const debit = (id) => [Buffer.from(`{ "id": ${id}, "note": "é😀" }`), { ...ENVELOPE, id: `m-é${id}` }];

/** Not UTF-8, and not JSON. */
const BYTES = Buffer.from([0, 255, 254, 39, 92, 10, 128]);

const TOMBSTONE = { topic: 'users', headers: {}, orderingKey: 'user-1', tombstone: true };

/** Notes the bytes and the envelope that each message comes with. */
function witness(seen, decode) {
  return (body, delivery) => {
    seen.push([Buffer.from(body), delivery]);
    return decode(body);
  };
}

export const parked = {
  'a failed message is retried as it came, ahead of those that it holds back': {
    async write({ once, define }) {
      const handle = () => Promise.reject(Object.assign(new RangeError('The ledger é is down.'), { code: 'E_DOWN' }));
      const op = define('debit', { key, keep: 'forever', handle });
      await feed(once, op, { name: 'débits', retry: { minDelay: '30m' } }, [1, 2, 3].map(debit));
      const [{ id, parkedAt, retryAt }] = await parkedOf(once, 'débits');
      return { id, parkedAt: parkedAt.getTime(), retryAt: retryAt.getTime() };
    },
    async open({ once, define }, { id, parkedAt, retryAt }) {
      const { id: _, ...envelope } = ENVELOPE;
      const common = { ...envelope, operation: 'debit', orderBy: ['account é'], bytes: debit(1)[0].length };
      expect(await parkedOf(once, 'débits')).toMatchObject([
        {
          ...{ ...common, id, state: 'retrying', reason: 'failed', attempts: 1, key: ['1'], messageId: 'm-é1' },
          ...{ parkedAt: new Date(parkedAt), retryAt: new Date(retryAt) },
          error: { message: expect.stringContaining('The ledger é is down.') },
        },
        { ...common, state: 'held', heldBy: id, key: ['2'] },
        { ...common, state: 'held', heldBy: id, key: ['3'] },
      ]);
      expect(await once.admin.explain('debit', 1)).toMatchObject({ state: 'retrying', behind: { count: 2 } });

      const [seen, ran] = [[], []];
      const op = define('debit', { key, keep: 'forever', handle: (message) => void ran.push(message.id) });
      await once.consume(mailbox(), op, { name: 'débits', decode: witness(seen, JSON.parse) });
      await untilNoneParked(once, 'débits');
      expect(ran).toEqual([1, 2, 3]);
      expect(seen).toEqual([1, 2, 3].map(debit));
    },
  },

  'a message that has given up still holds back new ones': {
    async write({ once, define }) {
      const op = define('credit', { key, keep: 'forever', handle: () => Promise.reject(new Error('down')) });
      await feed(once, op, { name: 'credits', retry: { attempts: 1 } }, [debit(1)]);
    },
    async open({ once, define }) {
      const [box, ran] = [mailbox(), []];
      const op = define('credit', { key, keep: 'forever', handle: ({ id }) => void ran.push(id) });
      await once.consume(box, op, { name: 'credits' });
      await box.send(...debit(2));
      const [first, second] = await parkedOf(once, 'credits');
      expect([first, second, ran]).toMatchObject([{ state: 'parked' }, { state: 'held', heldBy: first.id }, []]);
      await once.admin.parked.retry(first.id);
      await untilNoneParked(once, 'credits');
      expect(ran).toEqual([1, 2]);
    },
  },

  'undecodable bytes and a tombstone are kept whole, and their copies are recognised': {
    async write({ once, define }) {
      const op = define('blob', { key, handle() {} });
      await feed(once, op, { name: 'blobs' }, [[BYTES, ENVELOPE]]);
      async function subscribe(receiver) {
        receiver.deliver({
          envelope: TOMBSTONE,
          body: Buffer.alloc(0),
          redelivered: false,
          ack: () => receiver.ended(),
        });
        return { async windDown() {}, async close() {} };
      }
      await (await once.consume({ name: 'blobs', subscribe }, op)).done;
    },
    async open({ once, define }) {
      const [seen, ran] = [[], []];
      const op = define('blob', { key, keep: 'forever', handle: ({ id }) => void ran.push(id) });
      await feed(once, op, { name: 'blobs' }, [[BYTES, ENVELOPE]]);
      const items = await parkedOf(once, 'blobs');
      expect(items).toMatchObject([{ reason: 'undecodable', state: 'parked' }, { reason: 'undecodable' }]);
      expect((await once.admin.parked.show(items[0].id)).body).toEqual(BYTES);

      await once.consume(mailbox(), op, { name: 'blobs', decode: witness(seen, ({ length }) => ({ id: length })) });
      for (const { id } of items) await once.admin.parked.retry(id);
      await untilNoneParked(once, 'blobs');
      expect(ran.sort()).toEqual([0, BYTES.length]);
      expect(seen.sort(([a], [b]) => a.length - b.length)).toEqual([
        [Buffer.alloc(0), TOMBSTONE],
        [BYTES, ENVELOPE],
      ]);
    },
  },

  'a message that was in hand at a death is still counted': {
    write: ({ once, define, dieIn }) =>
      dieIn(async (hang) => {
        const messages = [{ body: { id: 'sighted' }, ...ENVELOPE }];
        await once.consume(messages, define('risky', { key, handle() {} }), { name: 'risky', decode: () => hang() });
      }),
    async open({ once }) {
      // One that has a sighting moves to the store, and runs alone from there. One that has none runs at once.
      const reasons = {};
      const handle = async ({ id }) => {
        reasons[id] = (await parkedOf(once, 'risky')).map(({ reason }) => reason);
      };
      const op = once.external('risky', { key, keep: 'forever', call: handle, whenUnknown: 'hold' });
      const box = mailbox();
      await once.consume(box, op, { name: 'risky' });
      for (const id of ['new', 'sighted']) await box.send({ id }, { ...ENVELOPE, redelivered: true });
      await soon(() => expect(reasons).toEqual({ new: [], sighted: ['interrupted'] }));
    },
  },
};
