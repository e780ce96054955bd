import { pgStore } from 'onceward/pg';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../servers/proxy.js';
import { newPool, pgHarness } from '../support/databases.js';
import { mailbox } from '../support/mailbox.js';
import { setUpCharges } from '../support/runs.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

async function throughProxy(filter, options) {
  const context = await setUpCharges(pgHarness(), options);
  const proxy = await startProxy(context.url, () => filter);
  onTestFinished(proxy.close);
  return { ...context, proxy, via: context.replica({ store: pgStore(newPool(proxy.url)) }) };
}

test.each(range(4))('a saga whose write %i loses its reply does each step once, with no doubt left', async (nth) => {
  let writes = 0;
  const { via, book, ledger, runs } = await throughProxy((chunk, cut) =>
    /\d{13} \d+C/.test(chunk.toString('latin1')) && writes++ === nth ? cut() : chunk,
  );
  let charges = 0;
  const checkout = via.saga('checkout', {
    key: () => 1,
    steps: (first) =>
      first
        .atomic('reserve', { handle: (_, { tx }) => book(tx, 'reserve') })
        .external('charge', { whenUnknown: 'hold', call: () => ++charges })
        .atomic('ship', { handle: (_, { tx }) => book(tx, 'ship') }),
  });
  expect(await checkout.attempt()).toMatchObject({ status: 'applied', value: { charge: 1 } });
  expect([writes > nth, charges, await ledger(), await runs()]).toEqual([true, 1, ['reserve', 'ship'], []]);
});

test('a claim that is confirmed only after its caller has given up is freed, and makes no call', async () => {
  let isArmed = true;
  const { via, proxy, charge, calls, runs, noRuns } = await throughProxy((chunk) => {
    if (!isArmed || !/\d{13} \d+C/.test(chunk.toString('latin1'))) return chunk;
    isArmed = false;
    proxy.set('down');
  });
  const op = charge({ wait: '50ms' }, via);
  await expect(op({ id: 'a' })).rejects.toMatchObject(coded('COMMIT_UNKNOWN'));
  await expect(op({ id: 'b' })).rejects.toMatchObject(coded('STORE_UNAVAILABLE'));
  expect(await runs()).toHaveLength(1);
  proxy.set('up');
  await noRuns();
  expect(calls).toEqual([]);
});

test('a claim whose connection is cut during a slow commit is recognised when that ends', async () => {
  const { replica, proxy, outside, charge, calls } = await throughProxy((chunk) => chunk, { wait: '60s' });
  await outside(`create table hold (); insert into hold default values;
    create function dawdle() returns trigger language plpgsql as $$ begin
      while exists (select from hold) loop perform pg_sleep(0.01); end loop; return null;
    end $$;
    create constraint trigger slow after insert on onceward_runs initially deferred for each row execute function dawdle()`);
  const sessions = (condition) =>
    outside(`select from pg_stat_activity where datname = current_database() and ${condition}`);
  const store = pgStore(newPool(proxy.url));
  const [{ request }, refused] = [store.runs, signal()];
  store.runs.request = (each) => request(each).then((reply) => (reply.kind === 'nothing' && refused.fire()) || reply);
  const outcome = charge({}, replica({ store })).attempt({ id: 'a' });
  await eventually(async () => expect(await sessions("wait_event = 'PgSleep'")).toHaveLength(1));
  proxy.cutAll();
  await refused;
  await outside('delete from hold');
  expect([await outcome, calls.length]).toEqual([{ status: 'applied', value: 'receipt a' }, 1]);
});

test('an outage that begins during a call, and outlasts its lease, needs no operator', async () => {
  const { via, proxy, charge, calls, parked } = await throughProxy((chunk) => chunk, { wait: '1s' });
  const lost = events('disconnected', ({ consumer }) => consumer !== undefined);
  const box = mailbox();
  const call = ({ id }) => void (id === 'a' && proxy.set('down'));
  await via.consume(box, charge({ lease: '500ms', orderBy: () => 1, call }, via));
  const acked = Promise.all([box.send({ id: 'a' }), box.send({ id: 'b' })]);
  await events('failure').reach(1);
  await lost.reach(1);
  proxy.set('up');
  await acked;
  expect([calls.length, await parked()]).toEqual([2, []]);
});

test('concurrent claims and completions share round trips', async () => {
  let replies = 0;
  const { via, charge } = await throughProxy((chunk) => {
    replies += chunk.toString('latin1').split('Z\0\0\0\x05').length - 1;
    return chunk;
  });
  const op = charge({}, via);
  await op({ id: 'first' });
  replies = 0;
  await Promise.all(range(400).map((id) => op({ id })));
  expect(replies).toBeLessThan(10);
});
