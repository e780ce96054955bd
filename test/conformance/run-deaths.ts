import { expect, test } from 'vitest';
import { startProvider } from '../support/provider.js';
import { setUpCharges } from '../support/runs.js';
import { defineShop } from '../support/shop.js';
import { signal as deferred, eventually } from '../support/waiting.js';
import { startWorker } from '../support/workers.js';

const POLICIES = ['hold', 'retry', 'ask'];
const SIGNALS = ['SIGKILL', 'SIGSTOP'];

/** A holder in a real process is killed or frozen. A frozen one wakes when the survivor has finished its work. */
export function runDeathsSuite(harness) {
  const { transactions, parallelWrites } = harness.capabilities;

  async function strike({ operation, order, point, signal, policy }) {
    const { address, once, book, ledger, unknown, noRuns } = await setUpCharges(harness);
    const [struck, woken] = [deferred(), deferred()];
    let isFirst = true;
    async function intercept(name) {
      if (point !== `during ${name}` || !isFirst) return;
      isFirst = false;
      holder.child.kill(signal);
      struck.fire();
      await woken;
    }
    const provider = await startProvider({ honoursKeys: policy === 'retry', intercept });
    const shop = { providerUrl: provider.url, policy };
    const holder = startWorker({ program: 'holder', address, operation, order, point, signal, ...shop });
    holder.child.stderr.once('data', () => struck.fire());
    await Promise.race([struck, holder.exited.then(() => expect(holder.errors()).toBe('struck'))]);
    // Nobody can write to a SQLite file while a frozen process is in a transaction on it.
    const blocksEverybody = transactions && !parallelWrites && /^after (record|reserve|release)/.test(point);
    if (blocksEverybody && signal === 'SIGSTOP') {
      await eventually(async () => expect((await once.admin.runs.list()).items).toMatchObject([{ state: 'waiting' }]));
      holder.child.kill('SIGCONT');
    }

    const op = defineShop(once, { ...shop, book: transactions ? book : undefined })[operation]();
    /** Under `hold` an operator asks the provider. The other policies need none. */
    async function resolveHeld() {
      for (const { step, idempotencyKey } of policy === 'hold' ? await unknown() : []) {
        const resolution = {
          done: provider.has(idempotencyKey),
          value: `${step === 'call' ? operation : step} receipt`,
          step,
        };
        await once.admin.unknown.resolve(operation, order.id, resolution);
      }
    }
    // A caller repeats its call. A saga has to end with nobody calling.
    await eventually(async () => {
      await resolveHeld();
      if (operation === 'charge') expect(await op(order)).toBe('charge receipt');
      expect((await once.admin.runs.list()).items).toEqual([]);
    });
    woken.fire();
    holder.child.kill('SIGCONT');
    expect(await holder.exited).toBe(signal === 'SIGKILL' ? signal : 0);
    await noRuns();
    const effects = [...(transactions ? await ledger() : []), ...provider.effects];
    return { policy, outcome: await op.attempt(order), effects: effects.sort() };
  }

  const underEachPolicy = (trial) => Promise.all(POLICIES.map((policy) => strike({ ...trial, policy })));
  const withSignals = (points) => SIGNALS.flatMap((signal) => points.map((point) => [signal, point]));
  const around = (name) => [`before ${name}`, `during ${name}`, `after ${name}`];

  const callPoints = ['write 1', ...around('charge'), ...(transactions ? ['write 2', 'after record'] : [])];
  test.each(withSignals(callPoints))('%s at "%s": one charge under each policy', async (signal, point) => {
    const effects = transactions ? ['charge', 'record'] : ['charge'];
    expect(await underEachPolicy({ operation: 'charge', order: { id: 'a' }, point, signal })).toEqual(
      POLICIES.map((policy) => ({ policy, effects, outcome: { status: 'replayed', value: 'charge receipt' } })),
    );
  });

  const forwards = ['write 1', 'after reserve', 'write 2', 'during charge', 'write 3', 'after ship'];
  test.each(withSignals(forwards))('%s at "%s": a survivor finishes the saga', async (signal, point) => {
    const outcome = { status: 'replayed', value: { charge: 'charge receipt', ship: 'ship receipt' } };
    expect(await underEachPolicy({ operation: 'checkout', order: { id: 'a' }, point, signal })).toMatchObject(
      POLICIES.map((policy) => ({ policy, outcome, effects: ['charge', 'reserve', 'ship'] })),
    );
  });

  const backwards = ['write 4', 'during refund', 'write 5', 'after release'];
  test.each(withSignals(backwards))('%s at "%s": a survivor undoes the saga', async (signal, point) => {
    const order = { id: 'a', isUndeliverable: true };
    const outcome = { status: 'rejected', rejection: { code: 'no_courier' } };
    expect(await underEachPolicy({ operation: 'checkout', order, point, signal })).toMatchObject(
      POLICIES.map((policy) => ({ policy, outcome, effects: ['charge', 'refund', 'release', 'reserve'] })),
    );
  });
}
