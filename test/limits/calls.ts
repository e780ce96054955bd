import { deepEqual, equal, rejects, throws } from 'node:assert/strict';
import { createOnce, Rejection, version } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';
import { MIB, nestedJson, withOnce } from './support.js';

const past = (limit) => ({ code: 'LIMIT_EXCEEDED', message: new RegExp(`limits.${limit}`) });
const invalid = { code: 'INVALID_OPTION' };
const x = (length) => 'x'.repeat(length);
const nested = (levels) => JSON.parse(nestedJson(levels));
const doubling = () =>
  Array(60)
    .fill(0)
    .reduce((inner) => [inner, inner], []);
const cycle = [];
cycle.push(cycle);
// Neither of the first two takes memory until it is read.
const huge = () => [x(500 * MIB), Buffer.alloc(1600 * MIB), Array(2 ** 32 - 1)];

export const checks = {
  'keys, orderBy values and entities': withOnce({}, async ({ once, write, written }) => {
    const handle = (_, { tx }) => write(tx);
    const [keyed, ordered, guarded] = [
      { key: (m) => m },
      { key: () => 1, orderBy: (m) => m },
      { guard: version({ entity: (m) => m, version: () => 1 }) },
    ].map((part, n) => once.atomic(`op${n}`, { ...part, handle }));
    const external = once.external('external', { whenUnknown: 'hold', call() {} });
    const uses = [
      keyed,
      ordered,
      guarded,
      (key) => external(0, { key }),
      (key) => once.publish('t', 0, { key }),
      (key) => once.transaction((tx) => once.emit(tx, 't', 0, { orderBy: key })),
    ];
    for (const use of uses) {
      for (const key of [`${'é'.repeat(512)}x`, Array(1025).fill('x'), x(102_400), 1n << 8_000_000n])
        await rejects(use(key), past('keyBytes'));
      await use('é'.repeat(512));
    }
    equal(await written(), 3);
  }),

  'the size and depth of an input': withOnce({}, async ({ once, write, written }) => {
    const take = once.atomic('take', { handle: (_, { tx }) => write(tx) });
    const external = once.external('external', { whenUnknown: 'hold', call() {} });
    const uses = [
      (m, key) => take(m, { key }),
      (m, key) => once.transaction((tx) => take(m, { key: `tx${key}`, tx })),
      (m, key) => external(m, { key }),
    ];
    for (const use of uses) {
      for (const input of [x(16 * MIB), ...huge()]) await rejects(use(input, 1), past('inputBytes'));
      for (const input of [nested(257), nested(100_000), cycle]) await rejects(use(input, 1), past('inputDepth'));
      await use(x(16 * MIB - 1), 1);
      await use(nested(256), 2);
    }
    await rejects(take(doubling(), { key: 3 }), past('inputBytes'));
    await rejects(once.atomic('narrow', { fingerprint: doubling, handle() {} })(0, { key: 1 }), past('inputBytes'));
    equal(await written(), 4);
  }),

  'values, rejections and a saga’s input': withOnce({}, async ({ once, write, written }) => {
    let answer = () => {};
    const give = once.atomic('give', { key: (n) => n, handle: (_, { tx }) => write(tx) ?? answer() });
    const fits = x(4 * MIB - 'v[""]'.length);
    for (const value of [`${fits}x`, ...huge().slice(0, 2), new Float64Array(50 * MIB), Array(5 * MIB).fill(0)]) {
      for (answer of [() => value, () => Promise.reject(new Rejection('no', value))])
        await rejects(give(1), past('valueBytes'));
    }
    answer = () => nested(100_000);
    await rejects(give(1), { code: 'UNSTORABLE_VALUE', message: /nested too deeply/ });
    answer = () => fits;
    for (const _ of ['first', 'replay']) equal((await give(1)).length, fits.length);
    const saga = once.saga('saga', { steps: (first) => first.atomic('a', { handle: (_, { tx }) => write(tx) }) });
    await rejects(saga(`${fits}x`, { key: 1 }), past('valueBytes'));
    await saga(fits, { key: 1 });
    equal(await written(), 2);
  }),

  'a small value that is cyclic, shared or sparse, in a saga’s next step': withOnce({}, async ({ once }) => {
    const saga = once.saga('saga', {
      steps: (first) =>
        first
          .atomic('a', { handle: () => [cycle, doubling(), Array(2 ** 32 - 1)] })
          .atomic('b', { handle: (_, { values: { a } }) => [a[0][0] === a[0], a[1][0] === a[1][1], a[2].length] }),
    });
    deepEqual((await saga(0, { key: 1 })).b, [true, true, 2 ** 32 - 1]);
  }),

  'outgoing payloads, topics and headers': withOnce({}, async ({ once, write, written }) => {
    let given = [];
    const emitting = once.atomic('emit', { handle: (_, { tx, emit }) => write(tx) ?? emit(...given) });
    const uses = [
      () => emitting(0, { key: 1 }),
      () => once.transaction((tx) => once.emit(tx, ...given)),
      () => once.publish(given[0], given[1], { key: 1, ...given[2] }),
    ];
    for (const use of uses) {
      for (given of [x(16 * MIB - 1), ...huge()].map((payload) => ['t', payload]))
        await rejects(use(), past('inputBytes'));
      for (given of [
        ['t', cycle],
        ['t', nested(100_000)],
      ])
        await rejects(use(), past('inputDepth'));
      given = ['t', nested(257)];
      await rejects(use(), past('inputDepth'));
      given = ['t', Array(1e6).fill(x(1000))];
      await rejects(use(), past('inputBytes'));
      for (given of [
        [x(256), 0],
        ['t', 0, { headers: { h: x(32 * 1024) } }],
      ])
        await rejects(use(), invalid);
      given = [x(255), x(16 * MIB - 2), { headers: { h: x(32 * 1024 - 1) } }];
      await use();
      const { items } = await once.admin.outbox.list();
      equal(items.length, 1);
      await once.admin.outbox.discard(items[0].id);
    }
    equal(await written(), 1);
  }),

  'consumed messages, which are parked whole': withOnce({}, async ({ once, write, written }) => {
    const take = once.atomic('take', { handle: (_, { tx }) => write(tx) });
    const long = '12345678901234567890';
    const consume = async (id, body) => (await once.consume([{ id, body, redelivered: false }], take)).done;
    await consume('size', `[${long},"${x(16 * MIB - long.length - 5)}"]`);
    await consume('depth', nestedJson(256, long));
    await consume(x(1024), '9'.repeat(4096));
    const bodies = [
      `"${x(16 * MIB - 1)}"`,
      nestedJson(257),
      nestedJson(100_000),
      nestedJson(100_000, long),
      '9'.repeat(4097),
      '9'.repeat(MIB),
    ];
    for (const [id, body] of [...bodies.entries(), [x(1025), '0']]) {
      await consume(id, body);
      const { items } = await once.admin.parked.list();
      deepEqual(
        items.map(({ reason }) => reason),
        ['oversized'],
      );
      equal((await once.admin.parked.show(items[0].id)).body.equals(Buffer.from(body)), true);
      await once.admin.parked.discard(items[0].id);
    }
    equal(await written(), 3);
  }),

  'names, pages and the limits themselves': withOnce({}, async ({ once }) => {
    const create = (options) => createOnce({ name: 'a', store: sqliteStore(':memory:'), ...options }).close();
    const names = [
      (name) => create({ name }),
      (name) => once.atomic(name, { handle() {} }),
      (scope) => version({ entity: Number, version: Number, scope }),
    ];
    for (const use of names) {
      await use('é'.repeat(300));
      for (const name of [`${'é'.repeat(300)}x`, x(60_000)]) throws(() => use(name), invalid);
    }
    for (const list of ['parked', 'outbox', 'unknown', 'runs', 'gaps']) {
      deepEqual((await once.admin[list].list({ limit: 1000 })).items, []);
      await rejects(once.admin[list].list({ limit: 1001 }), invalid);
    }
    const most = { keyBytes: MIB, httpKeyLength: MIB, inputBytes: 128 * MIB, inputDepth: 1024, valueBytes: 128 * MIB };
    await create({ limits: most });
    for (const [name, value] of Object.entries(most)) throws(() => create({ limits: { [name]: value + 1 } }), invalid);
  }),
};
