import { createOnce, NoEffect } from 'onceward';
import { redisStore } from 'onceward/redis';
import { RESP_TYPES } from 'redis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { startCluster, startRedis } from '../servers/redis.js';
import { mailbox } from '../support/mailbox.js';
import { connectRedis, LIBRARIES, redisHarness } from '../support/redis.js';
import { inTurn, setUpCharges, timesOut } from '../support/runs.js';
import { server } from '../support/servers.js';
import { coded, eventually, range } from '../support/waiting.js';

async function ownServer(settings, build) {
  const redis = await startRedis(settings, build);
  onTestFinished(() => redis.stop());
  return redis;
}

const statusOf = async (op, id) => (await op.attempt({ id })).status;

test('what needs a transaction is refused clearly', async () => {
  const { once, charge } = await setUpCharges(redisHarness({ library: 'ioredis', url: server('redis').url }));
  const refusal = expect.objectContaining(coded('NO_TRANSACTIONS'));
  expect(() => once.atomic('debit', { handle() {} })).toThrow(refusal);
  expect(() => charge({ record() {} })).toThrow(refusal);
  const step = { whenUnknown: 'hold', call() {}, undo: { handle() {} } };
  expect(() => once.saga('checkout', { steps: (first) => first.external('charge', step) })).toThrow(refusal);
  const { transaction, emit, publish, relay, admin } = once;
  for (const use of [transaction, emit, publish, relay, admin.outbox.list])
    await expect(use()).rejects.toEqual(refusal);
  expect(() => redisStore('redis://:secret@127.0.0.1')).toThrow(/^(?!.*secret)redisStore needs a client/);
});

test.each([
  ['may evict', { 'maxmemory-policy': 'volatile-lru' }, /evict keys \(volatile-lru\)/],
  ['has no append-only file', { appendonly: 'no' }, /appendonly/],
  ['does not say', { user: 'default on nopass ~* &* +@all -info' }, /Allow INFO/],
])('a server that %s is refused, unless best effort is asked for', async (_, { user, ...settings }, message) => {
  const redis = await ownServer(settings);
  if (user) await redis.cli('acl', 'setuser', ...user.split(' '));
  const client = await connectRedis({ library: 'node-redis', url: redis.url });
  const calls = [];
  const define = (once) =>
    once.external('charge', { key: (id) => id, whenUnknown: 'hold', call: (id) => calls.push(id) });
  const [strict, lax] = [undefined, 'best-effort'].map((durability) => {
    const once = createOnce({ name: 'shop', store: redisStore(client, { durability }), logger: false });
    onTestFinished(() => once.close());
    return { once, op: define(once) };
  });
  const refusal = { ...coded('NOT_DURABLE'), message: expect.stringMatching(message) };
  for (const use of [strict.once.migrate(), strict.op('a'), strict.once.consume([], strict.op)].map((each) =>
    expect(each).rejects.toMatchObject(refusal),
  ))
    await use;
  await (await lax.once.consume(['"b"', '{'], lax.op)).done;
  expect([calls, (await lax.once.admin.parked.list()).items.length]).toEqual([['b'], 1]);
});

test('only finished keys expire', async () => {
  const { once, charge, client, prefix } = await setUpCharges(
    redisHarness({ library: 'ioredis', url: server('redis').url }),
  );
  const op = charge({ keep: '1h', call: inTurn(() => 'paid', timesOut) });
  await (await once.consume([{ body: { id: 'done' } }], op)).done;
  await (await once.consume([{ body: { id: 'doubt' } }], op)).done;
  const lives = {};
  for (const key of await client.keys(`${prefix}*`)) {
    const kind = key
      .replace(/:receipt:.*/, ':receipt')
      .split(':')
      .at(-1)
      .replace(/^\w{32}$/, 'record');
    lives[kind] = Math.ceil((await client.pttl(key)) / 60_000) || 'for good';
  }
  expect(lives).toEqual({
    record: 60,
    receipt: 1,
    runs: 'for good',
    messages: 'for good',
    contents: 'for good',
    index: 'for good',
    applications: 'for good',
  });
});

test('a message that has been parked for longer than `keep` is too old, since its record may have expired', async () => {
  const { once, charge, calls, parked } = await setUpCharges(
    redisHarness({ library: 'ioredis', url: server('redis').url }),
  );
  const op = charge({
    keep: '300ms',
    call: inTurn(
      () => Promise.reject(new NoEffect()),
      () => 'paid',
    ),
  });
  const box = mailbox();
  await once.consume(box, op, { retry: { attempts: 1 } });
  await box.send({ id: 'a' });
  await op({ id: 'a' });
  await op({ id: 'clock' });
  await eventually(async () => expect(await statusOf(op, 'clock')).toBe('applied'));
  await once.admin.parked.retry((await parked())[0].id);
  await eventually(async () => expect(await parked()).toMatchObject([{ reason: 'too-old' }]));
  expect(calls).toHaveLength(4);
});

test('a full server refuses new calls before they are made, and goes on replaying', async () => {
  const redis = await ownServer();
  const { charge, calls } = await setUpCharges(redisHarness({ library: 'ioredis', url: redis.url }));
  const op = charge();
  await op({ id: 'a' });
  await redis.cli('config', 'set', 'maxmemory', 1);
  await expect(op({ id: 'b' })).rejects.toMatchObject(coded('STORE_UNAVAILABLE'));
  expect(await statusOf(op, 'a')).toBe('replayed');
  await redis.cli('config', 'set', 'maxmemory', 0);
  expect([await statusOf(op, 'b'), calls.length]).toEqual(['applied', 2]);
});

// node-redis 5.0 exports no types to map, and has no key prefix.
test.skipIf(!RESP_TYPES)(
  'keys are the same for both libraries, whatever their protocol, type mapping or key prefix',
  async () => {
    const { url } = server('redis');
    const asBuffers = { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } };
    const clients = await Promise.all([
      connectRedis(
        { library: 'node-redis', url },
        { keyPrefix: 'one:', database: 3, RESP: 2, commandOptions: asBuffers },
      ),
      connectRedis({ library: 'ioredis', url }, { keyPrefix: 'one:', db: 3, protocol: 2 }),
      connectRedis({ library: 'node-redis', url }, { keyPrefix: 'two:', database: 3, RESP: 3 }),
      connectRedis({ library: 'ioredis', url }, { keyPrefix: 'two:', db: 3, enableAutoPipelining: true }),
    ]);
    const { charge, replica, prefix } = await setUpCharges(redisHarness({ library: 'ioredis', url }));
    const seen = [];
    for (const [index, client] of clients.entries()) {
      const once = replica({ store: redisStore(client, { prefix }) });
      const op = charge({}, once);
      await (await once.consume([`{${index}`], op)).done;
      seen.push([await statusOf(op, 'é'), (await once.admin.parked.list()).items.length]);
    }
    expect(seen).toEqual([
      ['applied', 1],
      ['replayed', 2],
      ['applied', 1],
      ['replayed', 2],
    ]);
  },
);

describe.each(LIBRARIES)('%s', (library) => {
  test('Redis 7.0 works; without WAITAOF its consumers need appendfsync always', async () => {
    const redis = await ownServer({}, 'redis7');
    const { once, charge, parked } = await setUpCharges(redisHarness({ library, url: redis.url }));
    const op = charge({ call: inTurn(timesOut, () => 'paid') });
    await (await once.consume([{ body: { id: 'a' } }], op)).done;
    await once.admin.unknown.resolve('charge', 'a', { done: false });
    await (await once.consume([], op)).done;
    expect([await parked(), await op.attempt({ id: 'a' })]).toEqual([[], { status: 'replayed', value: 'paid' }]);

    await redis.cli('config', 'set', 'appendfsync', 'everysec');
    const hasWaitAof = (await redis.cli('command', 'info', 'waitaof')) !== '';
    const started = await once.consume([], op).catch((error) => error.code);
    expect([started === 'NOT_DURABLE', await statusOf(op, 'b')]).toEqual([!hasWaitAof, 'applied']);
  });

  test('a parked message is acknowledged only after a sync, and calls go on meanwhile', async () => {
    const redis = await ownServer();
    const { once, charge, parked } = await setUpCharges(redisHarness({ library, url: redis.url }));
    const op = charge();
    const box = mailbox();
    await once.consume(box, op);
    await redis.cli('config', 'set', 'appendfsync', 'no');
    const acked = box.send('{');
    await eventually(async () => expect(await redis.cli('client', 'list')).toMatch(/flags=b.*cmd=waitaof/));
    await op({ id: 'a' });
    expect([box.acked, (await parked()).length]).toEqual([[], 1]);
    await redis.cli('config', 'set', 'appendfsync', 'always');
    await acked;
    await redis.crash();
    await redis.start();
    await eventually(async () => expect(await parked()).toMatchObject([{ reason: 'undecodable' }]));
  });

  test('it survives a flushed script cache', async () => {
    const redis = await ownServer();
    const { charge, calls } = await setUpCharges(redisHarness({ library, url: redis.url }));
    const op = charge({ call: () => redis.cli('script', 'flush') });
    for (const id of range(3))
      expect([await statusOf(op, id), await statusOf(op, id)]).toEqual(['applied', 'replayed']);
    expect(calls).toHaveLength(3);
  });

  test('a command whose reply is lost, and that is sent again, counts once', async () => {
    let repliesToLose = [];
    const proxy = await startProxy(server('redis').url, () => (chunk, cut) => {
      if (!repliesToLose[0]?.test(chunk)) return chunk;
      repliesToLose.shift();
      cut();
    });
    onTestFinished(proxy.close);
    const { once, charge, calls, unknown, parked } = await setUpCharges(redisHarness({ library, url: proxy.url }), {
      wait: '60s',
    });
    const written = /\nw\d/;
    const end = inTurn(
      () => 'paid',
      () => Promise.reject(new NoEffect()),
      timesOut,
    );
    function call() {
      expect(repliesToLose).toEqual([]);
      repliesToLose = [written];
      return end();
    }
    const op = charge({ call });
    // The replies to the claim and to the ending are both lost.
    for (const ending of [{ status: 'applied' }, { name: 'NoEffect' }, { status: 'unknown' }]) {
      repliesToLose = [written];
      expect(await op.attempt({ id: calls.length }).catch((error) => error)).toMatchObject(ending);
      expect(repliesToLose).toEqual([]);
    }
    expect([calls.length, await unknown()]).toMatchObject([3, [{ key: ['2'], failures: 1 }]]);

    const box = mailbox();
    await once.consume(box, op);
    repliesToLose = [/"result":\["\d+"\]/];
    await box.send({ id: 2 });
    expect([repliesToLose, await parked()]).toMatchObject([[], [{ reason: 'unknown' }]]);
    repliesToLose = [/"result":"done"/];
    await once.admin.parked
      .discard((await parked())[0].id)
      .catch((error) => expect(error).toMatchObject(coded('STORE_UNAVAILABLE')));
    expect([repliesToLose, await parked()]).toEqual([[], []]);
  });

  test('a result that is known while the server is down is written when it is back', async () => {
    const redis = await ownServer();
    const { charge, calls, noRuns } = await setUpCharges(
      redisHarness({ library, url: redis.url }, { maxRetriesPerRequest: 0, disableOfflineQueue: true }),
    );
    const op = charge({ lease: '500ms', wait: '1s', call: () => redis.crash().then(() => 'paid') });
    await expect(op({ id: 'a' })).rejects.toMatchObject(coded('COMMIT_UNKNOWN'));
    await expect(op({ id: 'b' })).rejects.toMatchObject(coded('STORE_UNAVAILABLE'));
    await redis.start();
    await noRuns();
    expect([await op.attempt({ id: 'a' }), calls.length]).toEqual([{ status: 'replayed', value: 'paid' }, 1]);
  });

  test('a holder whose claim the server has lost writes its result all the same', async () => {
    const redis = await ownServer();
    const { charge, calls } = await setUpCharges(redisHarness({ library, url: redis.url }));
    const op = charge({ call: () => redis.cli('flushall') });
    expect([await statusOf(op, 'a'), await statusOf(op, 'a'), calls.length]).toEqual(['applied', 'replayed', 1]);
  });
});

test('on a cluster, keys spread over all nodes, follow a slot that moves, and each node is inspected', async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const apps = [];
  for (const library of LIBRARIES)
    apps.push(await setUpCharges(redisHarness({ library, url: cluster.url, isCluster: true })));
  const ops = apps.map(({ charge }) => charge());
  const all = () => Promise.all(ops.flatMap((op) => range(200).map((id) => statusOf(op, id))));
  expect(new Set(await all())).toEqual(new Set(['applied']));
  for (const node of cluster.nodes) expect(Number(await node.cli('dbsize'))).toBeGreaterThan(80);

  const [from, to] = await Promise.all(cluster.nodes.map((node) => node.cli('cluster', 'myid')));
  const move = ['--cluster-from', from, '--cluster-to', to, '--cluster-slots', 520, '--cluster-yes'];
  await cluster.nodes[0].cli('--cluster', 'reshard', `127.0.0.1:${cluster.nodes[0].port}`, ...move);
  expect(new Set(await all())).toEqual(new Set(['replayed']));

  await cluster.nodes[2].cli('config', 'set', 'maxmemory-policy', 'allkeys-lru');
  for (const { once } of apps) await expect(once.migrate()).rejects.toMatchObject(coded('NOT_DURABLE'));
});
