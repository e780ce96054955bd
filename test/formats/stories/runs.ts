import { Rejection } from 'onceward';
import { expect } from 'vitest';
import { mailbox } from '../../support/mailbox.js';
import { feed, key, mustNotRun, parkedOf, soon, untilNoneParked } from './shared.js';

const order = (id) => ({ id, cents: 250n, placedAt: new Date(0), note: 'é😀' });
const RESERVED = new Map([['shelf', Buffer.from([255])]]);

const codec = { encode: (value) => ({ boxed: value }), decode: ({ boxed }) => boxed };

/** No renewal comes during the dump. */
const lease = '30m';

const identityOf = ({ idempotencyKey, fence }) => ({ idempotencyKey, fence });

/** The same key as before the death, under a higher fence. */
function expectSuccessor(context, before) {
  expect(context.idempotencyKey).toBe(before.idempotencyKey);
  expect(context.fence).toBeGreaterThan(before.fence);
}

/** Reserves, charges and ships. `act(action, input, context)` is the body of each step and undo. */
function saga({ once, hasTransactions }, name, act) {
  const call = (action) => ({ call: (...args) => act(action, ...args), whenUnknown: 'retry' });
  const handle = (action) => ({ handle: (...args) => act(action, ...args) });
  const [kind, own] = hasTransactions ? ['atomic', handle] : ['external', call];
  const steps = (first) =>
    first[kind]('reserve', { ...own('reserve'), undo: own('release') })
      .external('charge', { ...call('charge'), codec, undo: call('refund') })
      [kind]('ship', own('ship'));
  return once.saga(name, { key, lease, steps });
}

/** The actions of a saga that goes on by itself, without a caller. */
async function resumed(app, name) {
  const actions = [];
  const op = saga(app, name, (action, input, context) => {
    actions.push({ action, input, ...identityOf(context), values: { ...context.values } });
    return `did ${action}`;
  });
  await soon(async () => expect((await app.once.admin.explain(name, 1)).record).toBeDefined());
  return { op, actions };
}

export const runs = {
  'a held outcome stays held, and its message runs once it is resolved': {
    async write({ once }) {
      let idempotencyKey = '';
      function call(_, context) {
        ({ idempotencyKey } = context);
        throw new Error('The provider é timed out.');
      }
      const op = once.external('mail', { key, call, whenUnknown: 'hold' });
      await feed(once, op, { name: 'mails' }, [[{ id: ['é', 1] }]]);
      return { idempotencyKey, since: (await once.admin.explain('mail', ['é', 1])).run.since.getTime() };
    },
    async open({ once }, { idempotencyKey, since }) {
      const op = once.external('mail', { key, call: mustNotRun, whenUnknown: 'hold' });
      const input = { id: ['é', 1] };
      expect(await op.attempt(input)).toMatchObject({ status: 'unknown', held: true });
      expect((await once.admin.unknown.list()).items.filter(({ operation }) => operation === 'mail')).toMatchObject([
        { key: ['é', '1'], idempotencyKey, since: new Date(since), error: { message: 'The provider é timed out.' } },
      ]);
      expect(await parkedOf(once, 'mails')).toMatchObject([{ reason: 'unknown', state: 'parked' }]);
      await once.consume(mailbox(), op, { name: 'mails' });
      await once.admin.unknown.resolve('mail', ['é', 1], { done: true, value: 'sent' });
      await untilNoneParked(once, 'mails');
      expect(await op.attempt(input)).toEqual({ status: 'replayed', value: 'sent' });
      expect((await op.attempt({ ...input, other: true })).status).toBe('conflict');
    },
  },

  'a call whose process died is made again under its key': {
    write: ({ once, dieIn }) =>
      dieIn((hang) => {
        const call = (_, context) => hang(identityOf(context));
        return once.external('charge', { key, lease, call, whenUnknown: 'retry' })(order(1));
      }),
    async open({ once }, before) {
      const op = once.external('charge', { key, call: (_, context) => identityOf(context), whenUnknown: 'retry' });
      expect(await once.admin.explain('charge', 1)).toMatchObject({ state: 'unknown' });
      expect((await op.attempt({ ...order(1), cents: 1n })).status).toBe('conflict');
      expectSuccessor(await op(order(1)), before);
    },
  },

  'a call that has returned is recorded, and not made again': {
    needsTransactions: true,
    async write({ replica }) {
      const once = replica();
      const record = () => Promise.reject(new Error('down'));
      const op = once.external('book', { key, call: () => RESERVED, record, whenUnknown: 'hold' });
      await expect(op(order(1))).rejects.toMatchObject({ code: 'UNFINISHED' });
      await once.close();
    },
    async open({ once }) {
      const recorded = [];
      const record = (value, input) => void recorded.push([value, input]);
      const op = once.external('book', { key, call: mustNotRun, record, whenUnknown: 'hold' });
      await soon(async () => expect((await once.admin.explain('book', 1)).state).toBe('applied'));
      expect(recorded).toEqual([[RESERVED, order(1)]]);
      expect(await op(order(1))).toEqual(RESERVED);
    },
  },

  'a half-done saga finishes': {
    write: (app) =>
      app.dieIn((hang) =>
        saga(app, 'checkout', (action, _, context) => (action === 'charge' ? hang(identityOf(context)) : RESERVED))(
          order(1),
        ),
      ),
    async open(app, before) {
      const { op, actions } = await resumed(app, 'checkout');
      expect(actions).toMatchObject([
        { action: 'charge', input: order(1), values: { reserve: RESERVED } },
        { action: 'ship', input: order(1), values: { reserve: RESERVED, charge: 'did charge' } },
      ]);
      expectSuccessor(actions[0], before);
      expect(await op(order(1))).toEqual({ reserve: RESERVED, charge: 'did charge', ship: 'did ship' });
    },
  },

  'a half-undone saga is undone': {
    write: (app) =>
      app.dieIn((hang) =>
        saga(app, 'unlucky', (action, _, context) => {
          if (action === 'ship') throw new Rejection('no_courier', { tried: 2n });
          return action === 'refund' ? hang(identityOf(context)) : action;
        })(order(1)),
      ),
    async open(app, before) {
      const { op, actions } = await resumed(app, 'unlucky');
      expect(actions).toMatchObject([
        { action: 'refund', input: order(1), values: { charge: 'charge' } },
        { action: 'release', values: { reserve: 'reserve' } },
      ]);
      expectSuccessor(actions[0], before);
      await expect(op(order(1))).rejects.toMatchObject({ code: 'no_courier', details: { tried: 2n } });
    },
  },

  'a finished saga is replayed': {
    write: async (app) =>
      void (await saga(app, 'done', (action) => (action === 'ship' ? undefined : RESERVED))(order(1))),
    async open(app) {
      expect(await saga(app, 'done', mustNotRun).attempt(order(1))).toEqual({
        status: 'replayed',
        value: { reserve: RESERVED, charge: RESERVED },
      });
    },
  },
};
