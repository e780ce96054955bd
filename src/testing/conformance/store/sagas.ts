import { expect, test } from 'vitest';
import {
  type CallContext,
  type Duration,
  NoEffect,
  type OncewardError,
  Rejection,
  type Steps,
} from '../../../index.js';
import type { CallDefinition } from '../../../operations/runs/plan.js';
import type { StoreHarness } from '../harness/harness.js';
import type { Application, Entry, Lent, Options } from '../support/application.js';
import { testIf } from '../support/capabilities.js';
import { inTurn, setUpCharges, timesOut } from '../support/charges.js';
import { mailbox } from '../support/mailbox.js';
import { at, present } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

const refuses = (code: string) => (): Promise<never> => Promise.reject(new Rejection(code, { why: 1n }));
const works = (): void => {};

type Policy = Partial<Pick<CallDefinition<Entry, unknown>, 'whenUnknown' | 'settle'>>;

interface Variant {
  on?: Application;
  /** For the charge and its refund. */
  policy?: Policy | undefined;
  names?: [string, string, string];
  lease?: Duration;
}

/** What an action was given. */
type Seen = Partial<CallContext> & { values: Record<string, unknown> };

export function sagaSuite(harness: StoreHarness): void {
  const { transactions } = harness.capabilities;

  /**
   * Reserve, charge, ship. `reserve` is atomic where the store allows. `behaviours` run first in the action of their
   * name, and `effects` has each action that got past its own, once its writes have committed.
   */
  async function start(options?: Options) {
    const context = await setUpCharges(harness, options);
    const behaviours: Record<string, (order: Entry) => unknown> = {};
    const called: string[] = [];
    const seen: Record<string, Seen> = {};
    const external = (name: string, more: Policy = {}): CallDefinition<Entry, unknown, CallContext & Seen> => ({
      whenUnknown: 'hold',
      ...more,
      async call(order, callContext) {
        seen[name] = callContext;
        await behaviours[name]?.(order);
        called.push(`${order.id} ${name}`);
        return `${name} of ${order.id}`;
      },
    });
    const atomic = (name: string) => ({
      async handle(order: Entry, { tx, values }: Lent & Seen): Promise<unknown> {
        seen[name] = { values };
        await context.book(tx, `${order.id} ${name}`);
        await behaviours[name]?.(order);
        return `${name} of ${order.id}`;
      },
    });
    const saga = ({ on = context.once, policy, names = ['reserve', 'charge', 'ship'], ...definition }: Variant = {}) =>
      on.saga('checkout', {
        key: (order: Entry) => order.id,
        lease: '1s',
        steps: (first) =>
          (transactions
            ? first.atomic(names[0], { ...atomic(names[0]), undo: atomic('release') })
            : first.external(names[0], { ...external(names[0]), undo: external('release') })
          )
            .external(names[1], { ...external(names[1], policy), undo: external('refund', policy) })
            .external(names[2], { ...external(names[2]), undo: external('recall') }),
        ...definition,
      });
    async function effects(id: string | number = 'a') {
      const all = [...(transactions ? await context.ledger() : []), ...called];
      return all
        .filter((entry) => entry.startsWith(`${id} `))
        .map((entry) => entry.split(' ')[1])
        .sort();
    }
    return { ...context, behaviours, seen, saga, effects };
  }

  const FORWARDS = ['charge', 'reserve', 'ship'];
  const AND_BACK = ['charge', 'refund', 'release', 'reserve'];

  test('each step runs once and sees the earlier values, however many copies and replicas there are', async () => {
    const { saga, replica, effects, seen, runs } = await start({ wait: '60s' });
    const ops = [saga(), saga({ on: replica() })];
    const value = { reserve: 'reserve of a', charge: 'charge of a', ship: 'ship of a' };
    expect(await Promise.all(range(20).map((n) => at(ops, n % 2)({ id: 'a' })))).toEqual(range(20).map(() => value));
    expect([await effects(), seen.reserve?.values, present(seen.ship).values]).toEqual([
      FORWARDS,
      {},
      { ...value, ship: undefined },
    ]);
    expect(present(seen.charge).idempotencyKey).not.toBe(present(seen.ship).idempotencyKey);
    expect([await at(ops, 0).attempt({ id: 'a', cents: 1 }), await runs()]).toEqual([{ status: 'conflict' }, []]);
  });

  test('a Rejection undoes that run’s finished steps in reverse, once, and is replayed', async () => {
    const { saga, effects, behaviours, seen } = await start();
    const order: string[] = [];
    behaviours.ship = ({ id }) => id === 'a' && refuses('no_courier')();
    behaviours.reserve = ({ id }) => id === 'c' && refuses('sold_out')();
    behaviours.refund = () => order.push('refund');
    behaviours.release = () => order.push('release');
    const op = saga();
    const outcomes = await Promise.all(['a', 'b', 'c', 'a'].map((id) => op.attempt({ id })));
    expect(outcomes).toMatchObject([
      { status: 'rejected', replayed: false, rejection: { code: 'no_courier', details: { why: 1n } } },
      { status: 'applied' },
      { status: 'rejected', rejection: { code: 'sold_out' } },
      { status: 'rejected', replayed: true, rejection: { code: 'no_courier' } },
    ]);
    expect([await effects('a'), await effects('b'), await effects('c')]).toEqual([AND_BACK, FORWARDS, []]);
    expect([order, present(seen.refund).values.charge]).toEqual([['refund', 'release'], 'charge of a']);
    expect(present(seen.refund).idempotencyKey).not.toBe(present(seen.charge).idempotencyKey);
  });

  test.each<[string, Policy]>([
    ['retry', { whenUnknown: 'retry' }],
    ['a function', { whenUnknown: () => ({ done: false }), settle: '50ms' }],
  ])('brief failures and doubts are settled with %s while the caller waits', async (_, policy) => {
    const { saga, effects, behaviours } = await start({ wait: '60s' });
    behaviours.reserve = inTurn(() => Promise.reject(new NoEffect()), works);
    behaviours.charge = inTurn(timesOut, timesOut, works);
    expect(await saga({ policy }).attempt({ id: 'a' })).toMatchObject({ status: 'applied' });
    expect(await effects()).toEqual(FORWARDS);
  });

  test.each([true, false])('an unknown step stops everything until it is resolved as done: %s', async (done) => {
    const { saga, once, effects, behaviours, unknown, noRuns, seen } = await start();
    behaviours.charge = inTurn(timesOut, works);
    behaviours.ship = refuses('no_courier');
    const op = saga();
    for (const _ of range(2)) expect(await op.attempt({ id: 'a' })).toMatchObject({ status: 'unknown', held: true });
    expect(await unknown()).toMatchObject([
      { operation: 'checkout', key: ['a'], step: 'charge', idempotencyKey: present(seen.charge).idempotencyKey },
    ]);
    await expect(once.admin.runs.cancel('checkout', 'a')).rejects.toMatchObject(coded('UNKNOWN_OUTCOME'));
    const { resolve } = once.admin.unknown;
    await expect(resolve('checkout', 'a', { done })).rejects.toMatchObject(coded('INVALID_OPTION'));
    await expect(resolve('checkout', 'a', { done, step: 'ship' })).rejects.toMatchObject(coded('NOT_FOUND'));
    expect(await effects()).toEqual(['reserve']);

    await resolve('checkout', 'a', { done, value: 'by phone', step: 'charge' });
    await noRuns();
    expect([await effects(), present(seen.refund).values.charge]).toEqual(
      done ? [AND_BACK.slice(1), 'by phone'] : [AND_BACK, 'charge of a'],
    );
  });

  test.each([
    ['refund', () => Promise.reject(new NoEffect('down')), ['charge', 'reserve']],
    ['refund', refuses('down'), ['charge', 'reserve']],
    ['release', refuses('down'), ['charge', 'refund', 'reserve']],
  ])(
    'a failing %s is retried and stays visible, and the run does not count as undone',
    async (undo, failure, sofar) => {
      const { saga, effects, behaviours, runs, noRuns } = await start({ wait: '10ms' });
      const stalls = events('stalled');
      behaviours.ship = refuses('no_courier');
      behaviours[undo] = failure;
      const op = saga();
      await expect(op({ id: 'a' })).rejects.toMatchObject(coded('UNFINISHED'));
      await stalls.reach(3);
      const step = undo === 'refund' ? 'undo charge' : 'undo reserve';
      expect([await effects(), await runs()]).toMatchObject([
        sofar,
        [{ isUndoing: true, step, error: { message: 'down' } }],
      ]);
      behaviours[undo] = works;
      await noRuns();
      expect([await effects(), await op.attempt({ id: 'a' })]).toMatchObject([AND_BACK, { status: 'rejected' }]);
    },
  );

  test('an operator can cancel a run that keeps failing, and skip an undo that was done by hand', async () => {
    const { saga, replica, effects, behaviours, noRuns } = await start({ wait: '10ms' });
    behaviours.ship = behaviours.refund = () => Promise.reject(new NoEffect());
    const op = saga();
    await expect(op({ id: 'a' })).rejects.toMatchObject(coded('UNFINISHED'));
    const { runs } = replica().admin;
    await eventually(() => expect(runs.skip('checkout', 'a', 'ship')).rejects.toMatchObject(coded('NOT_FOUND')));
    await eventually(() => runs.retry('checkout', 'a'));
    await eventually(() => runs.cancel('checkout', 'a'));
    await eventually(() => runs.skip('checkout', 'a', 'undo charge'));
    await noRuns();
    expect(await effects()).toEqual(['charge', 'release', 'reserve']);
    await expect(op({ id: 'a' })).rejects.toMatchObject({ name: 'Rejection', code: 'cancelled' });
  });

  test('a deploy that mends a step finishes the run; one that renames a finished step runs nothing', async () => {
    const { saga, replica, effects, behaviours, runs, noRuns } = await start({ wait: '10ms' });
    behaviours.ship = () => Promise.reject(new NoEffect());
    const first = replica();
    await expect(saga({ on: first })({ id: 'a' })).rejects.toMatchObject(coded('UNFINISHED'));
    await first.close();

    const [before] = await runs();
    const warned = signal<unknown>();
    const renamed = replica({
      logger: {
        info: works,
        error: works,
        warn: (fields) => warned.fire((fields as { error: OncewardError }).error.code),
      },
    });
    const op = saga({ on: renamed, names: ['reserve', 'pay', 'ship'] });
    await expect(op({ id: 'a' })).rejects.toMatchObject(coded('UNKNOWN_STEP'));
    expect([await warned, await runs()]).toEqual(['UNKNOWN_STEP', [before]]);
    await renamed.close();

    behaviours.ship = works;
    saga({ on: replica() });
    await noRuns();
    expect(await effects()).toEqual(FORWARDS);
  });

  /** The first charge is cut off from its lease and takes until `finish`. Its successor is told that it was declined. */
  async function withLateCharge(options?: Options) {
    const context = await start(options);
    const [started, finish] = [signal(), signal()];
    context.behaviours.charge = inTurn(() => started.fire() ?? finish, refuses('declined'));
    const definition: Variant = { lease: '200ms', policy: { whenUnknown: () => ({ done: false }), settle: 1 } };
    const slow = context
      .saga({ ...definition, on: context.cutOff(() => 'charge' in context.seen) })
      .attempt({ id: 'a' });
    await started;
    context.saga(definition);
    return { ...context, slow, finish };
  }

  test('a step’s late success is undone too, while the run is open', async () => {
    const { behaviours, slow, finish, effects, runs, noRuns, once } = await withLateCharge({ wait: '10ms' });
    // Without transactions this leaves a doubt about another call, which the late one must not clear.
    behaviours.release = timesOut;
    await eventually(async () =>
      expect(await runs()).toMatchObject([{ step: 'undo reserve', error: expect.anything() }]),
    );
    finish.fire();
    await slow.catch(() => {});
    await eventually(async () => expect(at(await runs(), 0).finished).toContain('charge'));
    behaviours.release = works;
    if (!transactions)
      await eventually(() => once.admin.unknown.resolve('checkout', 'a', { done: false, step: 'undo reserve' }));
    await noRuns();
    expect(await effects()).toEqual(AND_BACK);
  });

  test('one that comes after the run has ended is reported', async () => {
    const orphans = events('orphaned');
    const { slow, finish, noRuns } = await withLateCharge();
    await noRuns();
    finish.fire();
    expect([await slow, orphans.seen]).toMatchObject([{ status: 'rejected' }, [{ key: ['a'], step: 'charge' }]]);
  });

  test('a holder that was away for longer than `keep` does not bring its run back', async () => {
    const { slow, finish, noRuns, once, effects } = await withLateCharge({ keep: '1ms' });
    await noRuns();
    // A later record of the same age shows that the run's has gone.
    const clock = once.external('clock', { key: () => 1, whenUnknown: 'hold', call: works });
    await clock(undefined);
    await eventually(async () => {
      await once.admin.prune();
      expect(await clock.attempt(undefined)).toEqual({ status: 'applied' });
    });
    finish.fire();
    await expect(slow).rejects.toMatchObject(coded('LEASE_LOST'));
    expect(await effects()).toEqual(['charge', 'release', 'reserve']);
  });

  test('a stored value that cannot be read stalls the run visibly, and puts no later call in doubt', async () => {
    const { once, runs, unknown } = await start();
    const codec = { encode: String, decode: (text: string) => new URL(text) };
    const steps = (first: Steps<unknown, unknown, object>) =>
      first
        .external('find', { whenUnknown: 'hold', codec, call: timesOut })
        .external('next', { whenUnknown: 'hold', call: works });
    await once.saga('coded', { key: () => 1, lease: '200ms', steps }).attempt(undefined);
    await once.admin.unknown.resolve('coded', 1, { done: true, value: 'no URL', step: 'find' });
    await eventually(async () =>
      expect(await runs()).toMatchObject([{ state: 'waiting', error: { code: 'UNREADABLE_VALUE' } }]),
    );
    expect(await unknown()).toEqual([]);
  });

  test('many stalled runs are all finished, by two replicas', async () => {
    const { saga, replica, effects, behaviours, noRuns } = await start({ wait: '1ms' });
    behaviours.ship = () => Promise.reject(new NoEffect());
    const first = replica();
    const op = saga({ on: first, lease: '10s' });
    await Promise.allSettled(range(300).map((id) => op({ id })));
    await first.close();
    behaviours.ship = works;
    for (const on of [replica(), replica()]) saga({ on, lease: '10s' });
    await noRuns();
    for (const id of range(300)) expect(await effects(id)).toEqual(FORWARDS);
  });

  test('a consumer keeps a message until its saga has ended', async () => {
    const { saga, once, effects, behaviours, parked } = await start({ wait: '10ms' });
    behaviours.ship = () => Promise.reject(new NoEffect());
    const box = mailbox();
    await once.consume(box, saga(), { retry: { attempts: 1 } });
    await box.send({ id: 'a' });
    expect(await parked()).toMatchObject([{ state: 'parked', error: { code: 'UNFINISHED' } }]);
    behaviours.ship = works;
    await eventually(async () => expect([await parked(), await effects()]).toEqual([[], FORWARDS]));
  });

  test('a step’s codec applies to later steps and to replays', async () => {
    const { once } = await start();
    const codec = {
      encode: (controller: AbortController) => controller.signal.aborted,
      decode: () => new AbortController(),
    };
    const op = once.saga('coded', {
      key: () => 1,
      steps: (first) =>
        first
          .external('make', { whenUnknown: 'hold', codec, call: () => new AbortController() })
          .external('look', { whenUnknown: 'hold', call: (_, { values }) => values.make instanceof AbortController }),
    });
    for (const _ of range(2)) expect(await op(undefined)).toEqual({ make: expect.any(AbortController), look: true });
  });

  testIf(transactions)('an unfinished run outlives `keep` and clean-up', async () => {
    const { saga, once, effects, behaviours, noRuns } = await start({ wait: '10ms', keep: '1ms' });
    const stalls = events('stalled');
    behaviours.ship = () => Promise.reject(new NoEffect());
    await expect(saga()({ id: 'a' })).rejects.toMatchObject(coded('UNFINISHED'));
    await stalls.reach(2);
    await once.admin.prune();
    behaviours.ship = works;
    await noRuns();
    expect(await effects()).toEqual(FORWARDS);
  });
}
