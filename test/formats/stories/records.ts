import { Rejection } from 'onceward';
import { expect } from 'vitest';
import { feed, key, mustNotRun, parkedOf, soon } from './shared.js';
import { everyValue } from './values.js';

const DAY = 86_400_000;

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}
const codec = { encode: ({ cents }) => `${cents}c`, decode: (text) => new Money(BigInt(text.slice(0, -1))) };

const KEYS = [
  'plain',
  'Plain',
  'plain ',
  'é😀',
  'e\u0301😀',
  'nul\0',
  42,
  2n ** 64n,
  ['a', 'b'],
  ['ab'],
  ['1:a', 7, '日本'],
];

const INPUTS = [
  [undefined, null, true, false],
  [1.5, -0, 1e21, Number.NaN, 2n],
  ['é😀', '\ud800', ''],
  { b: 1, a: { é: 2, Z: 3, 10: 4, 9: 5 }, gone: undefined },
  [new Date(5), new URL('https://example.com/')],
  [Buffer.from('x'), Int16Array.of(1), Uint8Array.of(2).buffer],
  new Map([
    ['z', new Set([2, 10])],
    ['a', 1],
  ]),
];

const refusal = { code: 'insufficient_funds', details: { short: 5n, at: new Date(0) } };

export const records = {
  'values of every type are replayed': {
    async write({ define }) {
      const op = define('values', { key, handle: ({ id }) => everyValue()[id] });
      for (const id of Object.keys(everyValue())) await op({ id });
      return { names: Object.keys(everyValue()) };
    },
    async open({ define }, { names }) {
      const op = define('values', { key, handle: mustNotRun });
      for (const id of names) {
        const { status, value } = await op.attempt({ id });
        expect([id, status, value]).toStrictEqual([id, 'replayed', everyValue()[id]]);
      }
      const [one, other] = await op({ id: 'references' });
      expect(one).toBe(other);
    },
  },

  'a rejection and a value with a codec are replayed': {
    async write({ define }) {
      const handle = ({ id }) =>
        id === 'paid' ? new Money(250n) : Promise.reject(new Rejection(refusal.code, refusal.details));
      const op = define('pay', { key, codec, handle });
      for (const id of ['paid', 'refused']) await op.attempt({ id });
    },
    async open({ define }) {
      const op = define('pay', { key, codec, handle: mustNotRun });
      expect(await op({ id: 'paid' })).toStrictEqual(new Money(250n));
      const outcome = await op.attempt({ id: 'refused' });
      expect(outcome).toMatchObject({ status: 'rejected', replayed: true, rejection: refusal });
    },
  },

  'each key finds its own record': {
    async write({ define }) {
      const op = define('clés', { handle: (index) => index });
      for (const [index, key] of KEYS.entries()) await op(index, { key });
    },
    async open({ define }) {
      const op = define('clés', { handle: () => 'new' });
      for (const [index, key] of KEYS.entries())
        expect(await op.attempt(index, { key })).toEqual({ status: 'replayed', value: index });
      expect(await op.attempt(0, { key: ['b', 'a'] })).toEqual({ status: 'applied', value: 'new' });
    },
  },

  'fingerprints tell a repeat from a conflict': {
    async write({ define }) {
      const handle = () => {};
      const whole = define('whole', { handle });
      for (const [key, input] of INPUTS.entries()) await whole(input, { key });
      await define('narrowed', { key, fingerprint: ({ cents }) => [cents], handle })({ id: 1, cents: 5, note: 'a' });
      await define('unprinted', { key, fingerprint: false, handle })({ id: 1, cents: 5 });
    },
    async open({ define }) {
      const statuses = async (op, ...calls) => {
        const all = [];
        for (const call of calls) all.push((await op.attempt(...call)).status);
        return all;
      };
      const whole = define('whole', { handle: mustNotRun });
      for (const [key, input] of INPUTS.entries())
        expect(await statuses(whole, [input, { key }], [[input], { key }])).toEqual(['replayed', 'conflict']);
      const narrowed = define('narrowed', { key, fingerprint: ({ cents }) => [cents], handle: mustNotRun });
      expect(await statuses(narrowed, [{ id: 1, cents: 5 }], [{ id: 1, cents: 6 }])).toEqual(['replayed', 'conflict']);
      // A record without a fingerprint equals any, also once its operation takes them.
      expect(await statuses(define('unprinted', { key, handle: mustNotRun }), [{ id: 1, cents: 6 }])).toEqual([
        'replayed',
      ]);
    },
  },

  'records keep their age, and expire when they were to': {
    async write({ once, define }) {
      const handle = () => {};
      await define('monthly', { key, handle })({ id: 1 });
      await define('eternal', { key, handle, keep: 'forever' })({ id: 1 });
      await define('expired', { key, handle, keep: '30m' })({ id: 1 });
      return { at: (await once.admin.explain('monthly', 1)).record.at.getTime() };
    },
    async open({ once }, { at }) {
      await once.admin.prune();
      const recordOf = async (operation) => (await once.admin.explain(operation, 1)).record;
      const monthly = await recordOf('monthly');
      expect(monthly.at).toEqual(new Date(at));
      // Redis reads its clock once for the record, and again for the TTL.
      expect(Math.round((monthly.forgetAt - at) / DAY)).toBe(30);
      expect(await recordOf('eternal')).toMatchObject({ status: 'applied', forgetAt: undefined });
      expect(await recordOf('expired')).toBeUndefined();
    },
  },

  'a horizon stops a message whose record is forgotten': {
    needsTransactions: true,
    async write({ once, define }) {
      await define('brief', { key, keep: 1, handle() {} })({ id: 1 });
      const { record } = await once.admin.explain('brief', 1);
      await soon(async () => expect(await once.admin.prune()).toEqual({ records: 1 }));
      return { horizon: record.at.getTime() };
    },
    async open({ once, define }, { horizon }) {
      const ran = [];
      await feed(once, define('brief', { key, handle: ({ id }) => void ran.push(id) }), { name: 'late' }, [
        [{ id: 1 }, { timestamp: new Date(horizon) }],
        [{ id: 2 }, { timestamp: new Date(horizon + 1) }],
      ]);
      expect(ran).toEqual([2]);
      expect(await parkedOf(once, 'late')).toMatchObject([{ reason: 'too-old', key: ['1'] }]);
    },
  },

  'counts are read, and added to': {
    async write({ once, replica, define }) {
      const handle = ({ id }) => {
        if (id !== 'fine') throw id === 'refused' ? new Rejection('no') : new Error('down');
      };
      const op = define('counted', { key, handle }, replica({ counts: '100ms' }));
      const inputs = ['fine', 'fine', 'fine', 'refused', 'refused', 'refused', 'down', 'down', 'down', 'down'];
      for (const id of inputs) await op.attempt({ id }).catch(() => {});
      for (let other = 0; other < 5; other++) await op.attempt({ id: 'fine', other });
      return { total: await soon(async () => totalOnce(once, { other: 5 })) };
    },
    async open({ once, replica, define }, { total }) {
      expect(await totalOnce(once, total)).toEqual(total);
      expect(await once.admin.explain('counted', 'never seen')).toMatchObject({ isOperationKnown: true });
      await define('counted', { key, handle() {} }, replica({ counts: '1ms' }))({ id: 'new' });
      await soon(() => totalOnce(once, { ...total, applied: total.applied + 1 }));
    },
  },
};

async function totalOnce(once, expected) {
  const { operations } = await once.admin.history('day');
  expect(operations).toMatchObject([{ operation: 'counted', total: expected }]);
  return operations[0].total;
}
