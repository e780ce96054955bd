import type { Digest } from '../core/digest.js';
import { hasCode, Rejection } from '../core/errors.js';
import { differ, type Gate } from '../core/guard.js';
import { snapshot } from '../core/snapshot.js';
import type { Claim, Closing, Findings, Opening, Store, Transaction } from '../core/store.js';
import { isPlaceholder, type Written } from '../core/values.js';
import { type Call, type Chain, isMoot, isTooOld, type Verdict } from './call.js';
import type { AtomicSpec } from './definition.js';
import type { IndexGuard } from './guards/guards.js';
import { Positions } from './guards/positions.js';
import { Handlers } from './handlers.js';
import { unfinishedRunError } from './outcomes.js';

const DEEPEST_CAUSE = 5;

/**
 * One transaction's worth of calls: claim the keys, run the handler for the fresh ones, and judge the rest.
 * A lone call, a group and a batch differ only in how many there are. Copies of a key have equal fingerprints.
 */
export class Attempt<C extends Call> {
  readonly calls: readonly C[];
  readonly startedAt: number = performance.now();
  readonly #spec: AtomicSpec;
  readonly #handlers: Handlers<C>;
  /** One call for each key. */
  readonly #live = new Map<Digest, C>();
  /** For each fresh key, the call that runs. */
  readonly #runners = new Map<Digest, C>();
  readonly #gates: readonly Gate[];
  readonly #turnedAway = new Map<C, Verdict>();
  #findings: Findings | undefined;
  #thrown: { by: C; error: unknown } | undefined;

  constructor(spec: AtomicSpec, calls: readonly C[]) {
    this.#spec = spec;
    this.#handlers = new Handlers(spec);
    this.calls = calls;
    this.#gates = spec.guard ? distinctGates(calls) : [];
    for (const call of calls) if (!isMoot(call)) this.#live.set(call.subject.id, call);
  }

  get keyCount(): number {
    return this.#live.size;
  }

  /** The call that a failure points to, if any does. */
  get suspect(): C | undefined {
    return this.#handlers.running ?? (this.keyCount === 1 ? this.#runners.values().next().value : undefined);
  }

  /** True if the transaction failed before its claims were taken, so that no handler is to blame. */
  get neverStarted(): boolean {
    return this.#findings === undefined;
  }

  opening(patienceMs?: number): Opening {
    const { id, keepMs, waitMs, timeoutMs } = this.#spec;
    const claims: Claim[] = [];
    const lanes: Digest[] = [];
    for (const { subject, delivery } of this.#live.values()) {
      if (subject.isRecorded) claims.push(subject);
      if (delivery?.lane) lanes.push(delivery.lane);
    }
    return {
      operation: id,
      claims,
      lanes,
      entities: this.#gates.flatMap((gate) => (gate.column ? [] : gate.id)),
      locksRows: this.#gates[0]?.column !== undefined,
      keepMs,
      waitMs,
      timeoutMs,
      patienceMs: this.keyCount > 1 ? patienceMs : undefined,
      wantsHorizon: claims.length > 0 && this.calls.some((call) => call.delivery?.sentAt !== undefined),
    };
  }

  async work(transaction: Transaction<unknown>): Promise<Closing> {
    const { findings } = transaction;
    const { written } = this.#handlers;
    this.#findings = findings;
    const positions = this.#gates.length > 0 ? await Positions.lock(transaction, this.#gates) : undefined;
    this.#chooseRunners(findings, positions);
    const fresh: C[] = [];
    for (const [id, call] of this.#runners) {
      if (call.refusal) written.set(id, call.refusal);
      else if (call.collision) await this.#settleCollision(transaction, call, call.collision);
      else fresh.push(call);
    }
    try {
      await this.#handlers.run(transaction, fresh);
    } catch (error) {
      if (this.#handlers.running) this.#thrown = { by: this.#handlers.running, error };
      throw error;
    }
    const results: { id: Digest; result: Buffer }[] = [];
    const unused: Digest[] = [];
    for (const [id, { subject }] of this.#live) {
      if (!subject.isRecorded || findings.records.has(id)) continue;
      const stored = written.get(id)?.stored;
      if (stored) results.push({ id, result: stored });
      else if (stored === undefined) unused.push(id);
    }
    return { results, unused, positions: positions ? await positions.save() : [] };
  }

  #chooseRunners({ records, laneHeads, horizon }: Findings, positions: Positions | undefined): void {
    const heldChains = new Set<Chain>();
    for (const call of this.calls) {
      const { subject, delivery } = call;
      const head = delivery?.lane && laneHeads.get(delivery.lane);
      const record = records.get(subject.id);
      const hasRun = record && isPlaceholder(record.result) && !differ(subject.fingerprint, record.fingerprint);
      if (isMoot(call) || (delivery && heldChains.has(delivery.chain))) {
        this.#turnedAway.set(call, { status: 'skipped' });
      } else if ((record && !hasRun) || this.#runners.has(subject.id)) {
        // A repeat changes nothing, so it need not wait in its lane. Resent under a new number, it does use that up.
        const isNumbered =
          subject.gate?.rule.kind === 'sequence' && record && !differ(subject.fingerprint, record.fingerprint);
        if (isNumbered && positions?.admit(call) === 'early') this.#turnedAway.set(call, { status: 'early' });
      } else if (!record && subject.isRecorded && isTooOld(delivery, horizon)) {
        this.#turnedAway.set(call, { status: 'too-old' });
      } else if (head && head !== subject.id) {
        heldChains.add(delivery.chain);
        this.#turnedAway.set(call, { status: 'held', head });
      } else if (hasRun) {
        if (delivery) heldChains.add(delivery.chain);
        this.#turnedAway.set(call, { status: 'failed', error: unfinishedRunError(this.#spec), isStoreFault: false });
      } else {
        const status = positions?.admit(call) ?? 'run';
        if (status === 'run') this.#runners.set(subject.id, call);
        else this.#turnedAway.set(call, { status, headsLane: this.#headsLane(call) } as Verdict);
      }
    }
  }

  async #settleCollision(
    transaction: Transaction<unknown>,
    call: C,
    { violation, thrown }: NonNullable<Call['collision']>,
  ): Promise<void> {
    const { index, same } = this.#spec.guard as IndexGuard<unknown, unknown>;
    this.#handlers.running = call;
    if (!(await transaction.isFromIndex(violation, index))) throw thrown;
    const { scope, input } = call.subject;
    const isSame = await transaction.lend((tx) => scope.runInAsyncScope(() => same(snapshot(input), { tx })));
    // Nothing but `true` drops an input: a `same` that returns a query's result would always be truthy.
    this.#turnedAway.set(
      call,
      isSame === true ? { status: 'stale', headsLane: this.#headsLane(call) } : { status: 'conflict' },
    );
    this.#handlers.running = undefined;
  }

  #headsLane({ subject, delivery }: C): boolean {
    return delivery?.lane !== undefined && this.#findings?.laneHeads.get(delivery.lane) === subject.id;
  }

  /** Only for after the commit. */
  verdict(call: C): Verdict {
    const { id, fingerprint, isRecorded } = call.subject;
    const runner = this.#runners.get(id);
    const turnedAway = this.#turnedAway.get(call) ?? (runner && this.#turnedAway.get(runner));
    if (turnedAway) return turnedAway;
    const headsLane = this.#headsLane(call);
    const record = this.#findings?.records.get(id);
    if (record) {
      return differ(fingerprint, record.fingerprint)
        ? { status: 'conflict' }
        : { status: 'found', stored: record.result, headsLane };
    }
    const { stored, result } = this.#handlers.written.get(id) as Written;
    if (runner === call) return { status: 'ran', result, headsLane };
    return isRecorded || result.rejection ? { status: 'found', stored, headsLane } : { status: 'stale', headsLane };
  }

  /**
   * What the transaction's failure means for the call that caused it. A `Rejection` gives no verdict yet: its
   * writes are gone with the claim, and a second transaction keeps it unless another copy gets in first.
   * So it is with a unique violation, which a second transaction shows to the index guard.
   */
  failure(error: unknown, store: Pick<Store, 'isUniqueViolation'>): Verdict | undefined {
    if (this.neverStarted && hasCode(error, 'BUSY')) return { status: 'busy' };
    const { suspect } = this;
    const violation = this.#spec.guard?.index && causesOf(error).find((cause) => store.isUniqueViolation(cause));
    if (violation && suspect && !suspect.collision) {
      suspect.collision = { violation, thrown: error };
      return undefined;
    }
    // The store puts a deadlock or a lost connection in place of whatever the handler made of it.
    if (!(error instanceof Rejection && error === this.#thrown?.error)) {
      return { status: 'failed', error, isStoreFault: this.neverStarted };
    }
    try {
      this.#thrown.by.refusal = this.#spec.format.write({ rejection: error });
      return undefined;
    } catch (unstorable) {
      return { status: 'failed', error: unstorable, isStoreFault: false };
    }
  }
}

function distinctGates(calls: readonly Call[]): Gate[] {
  const gates = new Map<Digest, Gate>();
  for (const { subject } of calls) if (subject.gate) gates.set(subject.gate.id, subject.gate);
  return [...gates.values()];
}

function causesOf(error: unknown, depth = 0): unknown[] {
  return error instanceof Error && depth < DEEPEST_CAUSE ? [error, ...causesOf(error.cause, depth + 1)] : [];
}
