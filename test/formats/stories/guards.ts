import { expectVersion, sequence, transition, version } from 'onceward';
import { expect } from 'vitest';
import { mailbox } from '../../support/mailbox.js';
import { feed, key, parkedOf, soon, untilNoneParked } from './shared.js';

const entity = () => ['tenant é', 7];
const HUGE = 2n ** 62n;

function guarded({ define }) {
  const op = (name, guard, more) => define(name, { guard, handle() {}, ...more });
  const step = (name, from, to) => op(name, transition({ entity, from, to, scope: 'state' }), { key });
  return {
    snapshot: op('snapshot', version({ entity, version: ({ n }) => n })),
    swap: op('swap', expectVersion({ entity, expected: ({ n }) => n }), { key }),
    open: step('open', [null], 'ouverté'),
    close: step('close', ['ouverté'], 'closed'),
  };
}

const delta = ({ define }, ran) =>
  define('delta', { guard: sequence({ entity, number: ({ n }) => n }), handle: ({ n }) => void ran.push(n) });

const follower = ({ define }, ran) =>
  define('follow', { guard: sequence.ofProducer({ start: 'next' }), handle: ({ n }) => void ran.push(n) });

function stamped(n, previous) {
  const headers = {
    'onceward-producer': '0b9d7c1e-52a4-4f6b-9c3d-7e8f90a1b2c3',
    'onceward-stream': '5f0c2a9be1d34c7788a6f1e2d3c4b5a6',
    'onceward-sequence': String(n),
    'onceward-previous': previous,
  };
  return [{ n }, { headers }];
}

export const guards = {
  'versions and states stay where they were': {
    needsTransactions: true,
    async write(app) {
      const { snapshot, swap, open } = guarded(app);
      await snapshot({ n: HUGE });
      await swap({ id: 1, n: 0 });
      await open({ id: 1 });
    },
    async open(app) {
      const { snapshot, swap, open, close } = guarded(app);
      for (const [op, input, status] of [
        [snapshot, { n: HUGE - 1n }, 'stale'],
        [snapshot, { n: HUGE }, 'stale'],
        [snapshot, { n: HUGE, other: true }, 'conflict'],
        [snapshot, { n: HUGE + 1n }, 'applied'],
        [swap, { id: 2, n: 0 }, 'conflict'],
        [swap, { id: 3, n: 1 }, 'applied'],
        [open, { id: 2 }, 'stale'],
        [close, { id: 1 }, 'applied'],
      ])
        expect([input, (await op.attempt(input)).status]).toEqual([input, status]);
    },
  },

  'early messages run in their turn, past a discarded one': {
    needsTransactions: true,
    async write(app) {
      const messages = [1, 5, 4, 3].map((n) => [{ n }]);
      await feed(app.once, delta(app, []), { name: 'deltas' }, messages);
      await app.once.admin.parked.discard((await parkedOf(app.once, 'deltas'))[1].id);
    },
    async open(app) {
      const { once } = app;
      expect(await parkedOf(once, 'deltas')).toMatchObject([{ state: 'early' }, { state: 'early' }]);
      expect((await once.admin.gaps.list()).items).toMatchObject([
        { operation: 'delta', entity: ['tenant é', '7'], position: '1', needs: ['2'], waiting: 2 },
      ]);
      const [box, ran] = [mailbox(), []];
      await once.consume(box, delta(app, ran), { name: 'deltas' });
      for (const n of [1, 2]) await box.send({ n });
      await soon(() => expect(ran).toEqual([2, 3, 5]));
      await untilNoneParked(once, 'deltas');
    },
  },

  "a producer's stream goes on from where it was joined": {
    needsTransactions: true,
    write: (app) => feed(app.once, follower(app, []), { name: 'follower' }, [stamped(5), stamped(6)]),
    async open(app) {
      const ran = [];
      const messages = [stamped(5), stamped(6), stamped(4), stamped(7), stamped(9, '7')];
      await feed(app.once, follower(app, ran), { name: 'follower' }, messages);
      expect(ran).toEqual([7, 9]);
      expect(await parkedOf(app.once, 'follower')).toMatchObject([
        { reason: 'conflict', headers: { 'onceward-sequence': '4' } },
      ]);
    },
  },
};
