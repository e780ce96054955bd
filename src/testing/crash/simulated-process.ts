import { inspect } from 'node:util';
import type { Digest } from '../../core/digest.js';
import type { Outcome } from '../../core/outcome.js';
import { Reporter } from '../../core/reporter.js';
import { lookUp, type RunReply, type RunRequest } from '../../core/runs.js';
import type { Closing, Opening, Store, Work } from '../../core/store.js';
import { Tally } from '../../core/tally.js';
import type { Chain, Engine, Verdict } from '../../operations/call.js';
import type { AtomicSpec } from '../../operations/definition.js';
import type { Identified } from '../../operations/identify.js';
import { toOutcome } from '../../operations/outcomes.js';
import type { Blueprint } from '../../operations/registry.js';
import { RunEngine } from '../../operations/runs/engine.js';
import type { Action } from '../../operations/runs/plan.js';
import { CALL } from '../../operations/runs/progress.js';
import { Scheduler } from '../../operations/scheduler.js';
import { Lifeline } from './lifeline.js';

/** What a broker would have seen of a delivery. */
export type Fate = Outcome<unknown> | { status: 'failed'; error: unknown } | { status: 'unacknowledged' };

const SQL_SHOWN = 60;
const REPLY_LOST = 'after the commit, whose reply it never gets';

/**
 * The operation's real engine on the real store, with nothing in memory from before. When it dies its transaction is
 * rolled back, and it can neither write nor acknowledge any more.
 */
export class SimulatedProcess {
  readonly lifeline: Lifeline;
  readonly #blueprint: Blueprint;
  readonly #engine: Engine;
  readonly #background = new Tally();
  /** The runs that it has written to, with the stamps that it gave them. */
  readonly #stamps = new Map<string, Digest>();
  readonly #beforeHandler: (() => Promise<void>) | undefined;
  /** Names the step of a saga, or the `record`, that is running. */
  #within = '';

  constructor(blueprint: Blueprint, diesAt: number | undefined, beforeHandler?: () => Promise<void>) {
    const { spec, plan, store: real } = blueprint;
    this.lifeline = new Lifeline(diesAt);
    this.#blueprint = blueprint;
    this.#beforeHandler = beforeHandler;
    const store: Store<unknown, unknown> = {
      ...(real as Store<unknown, unknown>),
      // It takes up no runs but those that it is delivered.
      runs: { ...real.runs, request: (request) => this.#request(request), upcoming: async () => [] },
      transact: (open, work) => this.#transact(open, work),
    };
    const host = { store, reporter: new Reporter(spec.application, false), background: this.#background };
    this.#engine = plan
      ? new RunEngine(
          { ...plan, steps: plan.steps.map((step) => this.#watched(step)) },
          { ...host, stopping: this.lifeline.over },
        )
      : new Scheduler(spec as AtomicSpec, store);
  }

  /** It handles these at once, and ends. */
  async run(deliveries: readonly { subject: Identified; chain: Chain }[]): Promise<Fate[]> {
    const fates = await Promise.all(deliveries.map(({ subject, chain }) => this.#deliver(subject, chain)));
    this.lifeline.end();
    await this.#background.atMost(0);
    if (this.lifeline.death) await this.#lapseLeases();
    return fates;
  }

  async #deliver(subject: Identified, chain: Chain): Promise<Fate> {
    const terms = { chain, lane: undefined, sentAt: undefined };
    const verdict = await new Promise<Verdict>((resolve) => this.#engine.submit(subject, terms, resolve));
    if (verdict.status === 'skipped') return { status: 'unacknowledged' };
    try {
      this.lifeline.pass('before the acknowledgement');
      return toOutcome(this.#blueprint.spec, verdict);
    } catch (error) {
      return this.lifeline.death ? { status: 'unacknowledged' } : { status: 'failed', error };
    }
  }

  async #transact(open: () => Opening, work: Work<unknown>): Promise<void> {
    const { lifeline } = this;
    lifeline.assertAlive();
    let statements = 0;
    let last = 'before its first statement';
    const onStatement = (sql: string): void => {
      lifeline.pass(last + this.#within);
      last = `after statement ${++statements}${sql && ` (${inspect(sql.trim().replace(/\s+/g, ' ').slice(0, SQL_SHOWN))})`}`;
    };
    await (this.#blueprint.store as Store).transact(
      () => ({ ...open(), onStatement }),
      async (transaction): Promise<Closing> => {
        await this.#beforeHandler?.();
        if (!this.#blueprint.plan) lifeline.pass('after the claim');
        const closing = await work(transaction);
        lifeline.pass(`${statements > 0 ? `${last}, ` : ''}before the commit${this.#within}`);
        if (closing.run?.kind === 'update') this.#stamps.set(closing.run.stamp, closing.run.id);
        return closing;
      },
    );
    lifeline.pass(REPLY_LOST + this.#within);
  }

  async #request(request: RunRequest): Promise<RunReply> {
    this.lifeline.assertAlive();
    if ('stamp' in request) this.#stamps.set(request.stamp, request.id);
    const reply = await this.#background.during(() => this.#blueprint.store.runs.request(request));
    if (reply.kind === 'written' && request.kind === 'open') this.lifeline.pass('after the claim');
    if (reply.kind === 'written' && request.kind === 'finish') this.lifeline.pass(REPLY_LOST);
    return reply;
  }

  #watched(action: Action): Action {
    const undo = action.undo && this.#watched(action.undo);
    const within = action.name === CALL ? '' : `, in '${action.name}'`;
    if (action.kind === 'atomic') {
      const handle: typeof action.handle = (...args) => {
        this.#within = within;
        return action.handle(...args);
      };
      return { ...action, undo, handle };
    }
    const call: typeof action.call = async (...args) => {
      this.lifeline.pass(`before the call${within}`);
      try {
        return await action.call(...args);
      } finally {
        this.lifeline.pass(`after the call, before its result is stored${within}`);
      }
    };
    // A process dies here only between calls, so none can still be on its way.
    return { ...action, undo, call, settleMs: 0 };
  }

  /** What time would do. They do not become due, so that no real process takes them up. */
  async #lapseLeases(): Promise<void> {
    const { store, spec } = this.#blueprint;
    for (const id of new Set(this.#stamps.values())) {
      const run = await lookUp(store.runs, id, spec.id);
      if (run.kind !== 'run' || !this.#stamps.has(run.stamp)) continue;
      const same = { id, operation: spec.id, expected: run.stamp, stamp: run.stamp, lapsedAt: null, progress: null };
      await store.runs.request({ kind: 'update', ...same, leaseMs: 0, restMs: null });
    }
  }
}
