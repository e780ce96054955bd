import { expect, test } from 'vitest';
import { testIf } from '../support/capabilities.js';
import { setUp } from '../support/databases.js';
import { range } from '../support/waiting.js';
import { startWorker, superviseWorker } from '../support/workers.js';

export function deathsSuite(harness) {
  test('death before the commit leaves nothing; death after it leaves one effect', async () => {
    const { address, ledger, count } = await setUp(harness);
    const dying = startWorker({ address, bodies: ['{"id":"a","trouble":"kills"}'] });
    expect([await dying.exited, await ledger(), await count('onceward_records')]).toEqual(['SIGKILL', [], 0]);

    const config = { address, bodies: ['{"id":"a"}'] };
    expect([await startWorker(config, { DIE_BEFORE_ACK: '1' }).exited, await ledger()]).toEqual(['SIGKILL', ['a']]);
    expect([await startWorker(config).exited, await ledger()]).toEqual([0, ['a']]);
  });

  testIf(harness.capabilities.parallelWrites)(
    'a frozen holder loses its key, and cannot commit when it wakes',
    async () => {
      const { address, define, ledger } = await setUp(harness, 'single', { wait: '60s' });
      const order = { id: 'a', trouble: 'freezes' };
      const frozen = startWorker({
        address,
        bodies: [{ body: order }],
        timeout: '1s',
        consume: { retry: { minDelay: 1 } },
      });
      await frozen.says('freezing');
      expect((await define().attempt(order)).status).toBe('applied');
      frozen.child.kill('SIGCONT');
      expect([await frozen.exited, await ledger()]).toEqual([0, ['a']]);
    },
  );

  test('a message that keeps killing ends up parked, and its neighbours do not', async () => {
    const { address, ledger, parked } = await setUp(harness);
    const orders = range(12).map((n) => ({ id: `o${n}`, account: n % 3, ...(n === 7 && { trouble: 'kills' }) }));
    const supervisor = superviseWorker({ address, mode: 'group', bodies: orders.map((body) => ({ body })) });
    expect(await supervisor.finished).toBe(0);
    expect(await parked()).toMatchObject([
      { key: ['o7'], reason: 'crashed', state: 'parked' },
      { key: ['o10'], state: 'held' },
    ]);
    const booked = await ledger();
    const lanes = range(3).map((account) => booked.filter((id) => id.slice(1) % 3 === account).join(' '));
    expect(lanes).toEqual(['o0 o3 o6 o9', 'o1 o4', 'o2 o5 o8 o11']);
  });
}
