import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { NoEffect, sequence } from 'onceward';
import { expect, test } from 'vitest';
import { freePort } from '../servers/process.js';
import { commandFor } from '../support/command.js';
import { pgHarness, setUp, sqliteHarness, temporaryFolder } from '../support/databases.js';
import { mailbox } from '../support/mailbox.js';
import { HOSTILE, setUpTrouble } from '../support/trouble.js';
import { eventually, range } from '../support/waiting.js';

async function start(error) {
  const context = await setUpTrouble(sqliteHarness, error);
  return { ...context, onceward: commandFor(context.address) };
}

test('whatever can lose a message or repeat an effect does nothing unless it is confirmed', async () => {
  const { onceward, once, ids, rows, box } = await start();
  await rows.add(undefined, 'onceward_records', {}, { expires_at: -1e10 });
  await once.admin.prune();
  await box.send({ id: 'old' }, { timestamp: new Date(1) });
  await once.publish('t', {}, { key: 1 });
  const snapshot = () =>
    Promise.all(['parked', 'records', 'runs', 'outbox'].map((name) => rows.select(undefined, `onceward_${name}`)));
  const before = await snapshot();
  for (const [line, warning] of [
    [`parked discard ${ids[0]}`, 'gone for good'],
    ['parked discard --all', 'Discard 5 parked messages'],
    ['parked retry --all', '1 message may have run already'],
    ['outbox discard --all', 'never hear of it'],
    ['unknown resolve charge doubt --done', 'its effect is lost'],
    ['unknown resolve charge doubt --not-done', 'its effect is doubled'],
    ['forget onceward.publish t 1', 'do it again'],
    ['runs cancel charge doubt', 'are undone'],
    ['runs skip charge doubt --step record', 'never runs'],
    ['gaps skip 1', 'never run'],
    ['prune', 'runs again'],
  ])
    expect(await onceward(...line.split(' ')), line).toMatchObject({
      code: 5,
      out: '',
      err: expect.stringContaining(warning),
    });
  expect(await snapshot()).toEqual(before);
});

test('on a terminal it asks, and only a yes will do', async () => {
  const { onceward, ids, parked } = await start();
  for (const [typed, code, left] of [
    ['\n', 5, 4],
    ['\u0004', 5, 4],
    ['\u0003', 5, 4],
    ['Yes\n', 0, 3],
  ]) {
    const { child, until, ended } = onceward.inTerminal(`parked discard ${ids[3]}`);
    await until(/gone for good.*\[y\/N\]/s);
    child.stdin.write(typed);
    expect([(await ended).code, (await parked()).length]).toEqual([code, left]);
  }
  expect((await onceward.inTerminal(`parked show ${ids[0]} --body`).ended).code).toBe(2);
});

test('a yes does not hold for a record that was made after the question', async () => {
  const { onceward, once, op } = await start();
  const { child, until, ended } = onceward.inTerminal('forget book paid');
  await until(/\[y\/N\]/);
  await once.admin.forget('book', 'paid');
  await op({ id: 'paid' });
  child.stdin.write('y\n');
  expect([(await ended).code, (await op.attempt({ id: 'paid' })).status]).toEqual([4, 'replayed']);
});

test('discarding a whole lane runs none of it, though a consumer is waiting', async () => {
  const { onceward, box, ledger, parked } = await start();
  await Promise.all(range(1200).map((n) => box.send({ id: `a${n + 4}` })));
  expect(await onceward.json('parked', 'discard', '--consumer', 'orders', '--yes')).toEqual({
    done: 1204,
    missing: [],
    busy: [],
  });
  expect([await ledger(), await parked()]).toEqual([['paid'], []]);
});

test('lists take filters and pages', async () => {
  const { onceward, ids, rows } = await start();
  const listed = async (...flags) => (await onceward.json('parked', 'list', ...flags)).items.map(({ id }) => id);
  await rows.add(undefined, 'onceward_parked', { id: Number(ids[1]) }, { parked_at: -3 * 3600 * 1000 });
  expect(await listed('--state', 'parked')).toEqual([ids[0], ids[3]]);
  expect(await listed('--operation', 'book')).toEqual(ids.slice(0, 3));
  expect(await listed('--older-than', '2h', '--consumer', 'orders')).toEqual([ids[1]]);
  expect(await listed('--consumer', 'other')).toEqual([]);
  expect((await onceward('parked', 'list', '--limit', '3')).out).toContain(`--after ${ids[2]}`);
  expect(await onceward.json('parked', 'list', '--after', ids[2])).toMatchObject({
    items: [{ id: ids[3] }],
    next: null,
  });
});

test('columns stay in line after wide characters', async () => {
  const { onceward, box } = await start();
  await box.send({ id: 'a注文' });
  const lines = (await onceward('parked', 'list', '--reason', 'held')).out.split('\n');
  expect([lines[1], lines[3]]).toEqual([expect.stringMatching(/ a2 {5}\S/), expect.stringMatching(/ a注文 {2}\S/)]);
});

test('sagas and gaps can be moved on', async () => {
  const { address, once, define, ledger } = await setUp(sqliteHarness, 'single', { wait: 50 });
  const onceward = commandFor(address);
  const down = () => Promise.reject(new NoEffect(new Error('down')));
  const checkout = once.saga('checkout', {
    key: (order) => [order.tenant, order.id],
    steps: (first) => first.atomic('reserve', { handle() {}, undo: down }).atomic('ship', { handle: down }),
  });
  await expect(checkout({ tenant: '-t 1', id: 7 })).rejects.toMatchObject({ code: 'UNFINISHED' });
  expect((await onceward('runs', 'list')).out).toMatch(/checkout +'-t 1' 7 .* reserve +ship/);
  // A run cannot be changed during a try.
  const act = (...args) =>
    eventually(async () => expect((await onceward('runs', ...args, '-y', '--', 'checkout', '-t 1', '7')).code).toBe(0));
  await act('retry');
  await act('cancel');
  await act('skip', '--step', 'undo reserve');
  await eventually(async () =>
    expect((await once.admin.explain('checkout', ['-t 1', 7])).record).toMatchObject({ code: 'cancelled' }),
  );

  const box = mailbox();
  await once.consume(box, define({ guard: sequence({ entity: () => 'e', number: (m) => m.id }) }));
  await box.send({ id: 3 });
  const [gap] = (await onceward.json('gaps', 'list')).items;
  await onceward('gaps', 'skip', gap.id, '--yes');
  await eventually(async () => expect(await ledger()).toEqual(['3']));
});

test('stored text reaches no terminal as control characters, and JSON still has it exactly', async () => {
  const { onceward, box, broken, parked } = await start(`${HOSTILE}\nState  forged at postgres://app:a/hunter2@db/x`);
  broken.add(HOSTILE);
  await box.send({ id: HOSTILE }, { id: HOSTILE, topic: HOSTILE, headers: { [HOSTILE]: HOSTILE } });
  await box.send(Buffer.from([0xff, 0x1b]));
  const [, , , , hostile, binary] = await parked();
  for (const args of [
    ['parked', 'list'],
    ['parked', 'show', hostile.id],
    ['parked', 'show', binary.id],
    ['explain', 'book', HOSTILE],
    ['forget', 'book', HOSTILE],
    [HOSTILE],
  ]) {
    for (const flags of [[], ['--json']]) {
      const { out, err } = await onceward(...args, ...flags);
      expect((out + err).replaceAll('\n', '')).toMatch(/^[^\p{Cc}\p{Bidi_Control}]+$/u);
      expect(out + err).not.toMatch(/hunter2|^State +forged/m);
    }
  }
  expect(await onceward.json('parked', 'show', hostile.id)).toMatchObject({
    key: [HOSTILE],
    headers: { [HOSTILE]: HOSTILE },
  });
  expect(await onceward.json('parked', 'show', binary.id)).toMatchObject({ body: '/xs=', encoding: 'base64' });
  expect((await onceward.json('explain', 'book', 'paid')).record.value).toEqual({
    receipt: 'paid',
    tags: [['k', '1']],
  });
});

test('no password is printed, however the address is wrong', async () => {
  const host = `127.0.0.1:${await freePort()}`;
  const urls = [
    ...['postgres', 'mysql', 'redis', 'postgress'].map((scheme) => `${scheme}://app:hunter2%21@${host}/0`),
    `mongodb://app:hunter2@x/y@${host}/shop`,
    `postgres://${host}/shop?password=hunter2`,
    `host=127.0.0.1 password=hunter2`,
    `app:hunter2@${host}/shop`,
  ];
  const runs = [
    ...urls.map((url) => ['migrate', '--url', url]),
    [urls[4]],
    ['status', urls[4]],
    ['status', `--ulr=${urls[0]}`],
  ];
  for (const args of runs) {
    const { code, out, err } = await commandFor()(...args);
    expect([[1, 2].includes(code), out, /^error: /.test(err)], err).toEqual([true, '', true]);
    expect(err).not.toContain('hunter2');
  }
});

test('it takes a path as people write it, and makes no file for a mistyped one', async () => {
  const { path } = await start();
  for (const url of [`"${path}"\r`, `sqlite:${path}`, `sqlite://${path}`, `file:${path}`, String(pathToFileURL(path))])
    expect((await commandFor({ url }).json('status')).application).toBe('shop');
  const url = join(temporaryFolder(), 'typo.db');
  expect([(await commandFor({ url })('status')).code, existsSync(url)]).toEqual([2, false]);
});

test('an application is known from its migration on', async () => {
  expect((await commandFor((await setUp(sqliteHarness)).address).json('status')).application).toBe('shop');
});

test('--name is needed only where the store holds several applications', async () => {
  const { onceward, replica } = await start();
  await replica({ name: 'mail', counts: false }).publish('t', {}, { key: 1 });
  expect(await onceward('status')).toMatchObject({ code: 2, err: expect.stringContaining('mail, shop') });
  expect((await onceward.json('status', '--name', 'mail')).outbox.waiting).toBe(1);
  expect((await onceward('doctor')).out).toMatch(/relay +mail +No relay is running.*parked +shop/s);
});

test('exit codes tell a mistake from what is missing or busy', async () => {
  const { onceward, ids } = await start();
  for (const [line, code, said] of [
    ['parked retry', 2, 'either ids'],
    [`parked discard ${ids[0]} --reason held`, 2, 'either ids'],
    ['parked list --reason faild', 2, 'failed'],
    ['parked list --older-than 5', 2, 'a duration'],
    ['parked show x', 2, 'an id'],
    ['unknown resolve charge doubt', 2, '--done or --not-done'],
    ['unknown resolve charge doubt --done --not-done', 2, 'cannot be used with'],
    ['unknown resolve charge doubt --done --value ch_1', 2, 'double quotes'],
    ['parked retry 999', 3, 'Not found'],
    [`parked retry ${ids[1]}`, 0, 'follow by themselves'],
    ['status --name shpo', 3, 'only: shop'],
    ['doctor --name shpo', 3, 'only: shop'],
    ['explain boko paid', 3, 'Check both names'],
    ['explain book paid\r', 3, 'white space'],
    ['forget charge doubt -y', 4, 'has not ended'],
    ['parked discard --reason crashed', 0, 'No message matches'],
    ['parked discard --help', 0, 'Examples:\n  onceward parked discard'],
  ]) {
    const result = await onceward(...line.split(' '));
    expect([result.code, result.out + result.err], line).toEqual([code, expect.stringContaining(said)]);
  }
});

test('the printed SQL makes the tables, in the schema and with the prefix that are named', async () => {
  const { address, script } = await pgHarness().create();
  const place = ['--schema', 'ops', '--prefix', 'once_'];
  await script((await commandFor({ url: 'postgres://' })('migrate', '--print', ...place)).out);
  expect([
    (await commandFor(address)('status', '--name', 'shop', ...place)).code,
    (await commandFor(address)('status')).code,
  ]).toEqual([0, 1]);
});
