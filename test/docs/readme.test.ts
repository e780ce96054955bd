import { once as emitted } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BIN, start } from '../support/command.js';
import { newDatabase, newPool } from '../support/databases.js';
import { server } from '../support/servers.js';
import { eventually } from '../support/waiting.js';
import { parsePage, programsOf } from './pages.js';
import { newProject } from './project.js';

/** Saves a whole program, without a context. Each of `addresses` must be in it, and is replaced by a test server's. */
function save({ code, language }, addresses = {}) {
  const { folder } = newProject();
  for (const [written, real] of Object.entries(addresses)) {
    expect(code).toContain(`'${written}'`);
    code = code.replaceAll(`'${written}'`, `'${real}'`);
  }
  const file = join(folder, `main.m${language}`);
  writeFileSync(file, code);
  const node = (...args) => start('env', ['-C', folder, process.execPath, ...args]);
  return { node, run: () => (language === 'ts' ? node('--import', 'tsx', file) : node(file)) };
}

/** Runs a fragment in the README's context, on a new database. Returns the context and the fragment's exports. */
async function load(block, epilogue = '') {
  vi.stubEnv('DATABASE_URL', await newDatabase());
  const { folder, add } = newProject();
  const context = await import(join(folder, 'context/README.ts'));
  onTestFinished(() => context.once.close().then(() => context.pool.end()));
  await context.once.migrate();
  return { ...context, ...(await import(join(folder, add(block, epilogue)))) };
}

/** By the anchor of the sample's heading. */
const RUNS = {
  async onceward(block) {
    const { node, run } = save(block);
    expect(await run().ended).toMatchObject({ code: 0, out: 'applied\nreplayed\n', err: '' });
    expect(await run().ended).toMatchObject({ code: 0, out: 'replayed\nreplayed\n', err: '' });
    const ledger = "JSON.stringify(require('better-sqlite3')('billing.db').prepare('select * from ledger').all())";
    expect(JSON.parse((await node('-p', ledger).ended).out)).toEqual([{ order_id: 'order-7', cents: 2500 }]);

    const commands = parsePage('README.md').blocks.find(({ section }) => section === 'when-something-is-stuck').code;
    const [explain, dashboard] = [...commands.matchAll(/^npx onceward (.*?) *(?:#|$)/gm)].map(([, args]) => args);
    expect(await node(BIN, ...explain.split(' ')).ended).toMatchObject({
      code: 0,
      out: expect.stringMatching(/^Applied/),
    });
    await node(BIN, ...dashboard.split(' '), '--port', '0').until(/http:\/\/127\.0\.0\.1:\d+/);
  },

  async 'from-a-queue-into-postgresql'(block) {
    const [databaseUrl, rabbitUrl] = [await newDatabase(), server('rabbit').url];
    const pool = newPool(databaseUrl);
    const { run } = save(block, { 'postgres://127.0.0.1/billing': databaseUrl, 'amqp://127.0.0.1': rabbitUrl });
    const connection = await connect(rabbitUrl);
    onTestFinished(() => connection.close());
    const channel = await connection.createChannel();
    // The sample has to declare it.
    await channel.deleteQueue('debits');
    const { ended } = run();
    const isDeclared = async () => (await connection.createChannel()).on('error', () => {}).checkQueue('debits');
    await Promise.race([eventually(isDeclared), ended.then(({ err }) => Promise.reject(new Error(err)))]);

    await pool.query("insert into accounts values ('a', 1000)");
    const orders = [
      ['first', 300],
      ['first', 300],
      ['too-much', 900],
      ['invalid', -1],
      ['last', 50],
    ];
    for (const [index, [orderId, cents]] of orders.entries()) {
      const body = Buffer.from(JSON.stringify({ orderId, account: 'a', cents }));
      channel.sendToQueue('debits', body, { messageId: `message-${index}` });
    }
    const rows = async (sql) => (await pool.query(sql)).rows;
    // They are in order, so the last one's record comes after the copy's turn.
    await eventually(async () => expect(await rows('select id from onceward_records')).toHaveLength(3));
    expect(await rows('select cents from accounts')).toEqual([{ cents: 650 }]);
    await eventually(async () =>
      expect(await rows('select reason from onceward_parked')).toEqual([{ reason: 'invalid' }]),
    );
  },

  async 'over-http'(block) {
    const { app, pool } = await load(block);
    await pool.query('create table charges (id serial, cents integer)');
    const listener = app.listen(0, '127.0.0.1');
    onTestFinished(() => void listener.close());
    await emitted(listener, 'listening');
    async function pay(user, cents) {
      const response = await fetch(`http://127.0.0.1:${listener.address().port}/charges`, {
        method: 'POST',
        headers: { user, 'idempotency-key': 'pay-1', 'content-type': 'application/json' },
        body: JSON.stringify({ cents }),
      });
      return [response.status, (await response.json()).id];
    }

    expect(await Promise.all([pay('a', 100), pay('a', 100)])).toEqual([
      [201, 1],
      [201, 1],
    ]);
    expect(await pay('a', 999)).toEqual([422, undefined]);
    expect(await pay('b', 200)).toEqual([201, 2]);
    expect((await pool.query('select cents from charges order by id')).rows).toEqual([{ cents: 100 }, { cents: 200 }]);
  },

  async 'a-call-to-another-system'(block) {
    const { charge, psp } = await load(block, 'export { charge };');
    const order = { id: 'order-7', account: 'a', cents: 2500 };
    expect(await charge.attempt(order)).toMatchObject({ status: 'unknown', held: false });
    expect(await charge.attempt(order)).toEqual({ status: 'applied', value: { id: 'receipt-1' } });
    expect(await charge.attempt(order)).toEqual({ status: 'replayed', value: { id: 'receipt-1' } });
    expect([psp.calls, ...psp.charged.values()]).toEqual([2, order]);
  },
};

const samples = programsOf('README.md');

test('each of the README’s samples has a run', () => {
  expect(samples.map(({ section }) => section)).toEqual(Object.keys(RUNS));
});

test.each(samples)('the README’s sample under $section works as written', (block) => RUNS[block.section](block));
