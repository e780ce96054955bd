import type { Digest } from '../core/digest.js';
import { hasCode, OncewardError, Rejection } from '../core/errors.js';
import { snapshot } from '../core/snapshot.js';
import type { Claim, Closing, Findings, Opening, Transaction } from '../core/store.js';
import type { Result, StoredResult } from '../core/values.js';
import { type Call, type Chain, isMoot, type Verdict } from './call.js';
import type { Spec } from './definition.js';

type Written = { stored: StoredResult; result: Result };

/**
 * One transaction's worth of calls: claim the keys, run the handler for the fresh ones, and judge the rest.
 * A lone call, a group and a batch differ only in how many there are. Copies of a key have equal fingerprints.
 */
export class Attempt<C extends Call> {
  readonly calls: readonly C[];
  readonly startedAt: number = performance.now();
  readonly #spec: Spec;
  readonly #claims = new Map<Digest, Claim>();
  /** For each fresh key, the call that runs. */
  readonly #runners = new Map<Digest, C>();
  readonly #turnedAway = new Map<C, Verdict>();
  readonly #written = new Map<Digest, Written>();
  #findings: Findings | undefined;
  #thrown: { by: C; error: unknown } | undefined;
  #running: C | undefined;

  constructor(spec: Spec, calls: readonly C[]) {
    this.#spec = spec;
    this.calls = calls;
    for (const call of calls) {
      const { id, fingerprint } = call.subject;
      if (!isMoot(call)) this.#claims.set(id, { id, fingerprint, lane: call.delivery?.lane });
    }
  }

  get keyCount(): number {
    return this.#claims.size;
  }

  /** The call that a failure points to, if any does. */
  get suspect(): C | undefined {
    return this.#running ?? (this.keyCount === 1 ? this.#runners.values().next().value : undefined);
  }

  opening(patienceMs?: number): Opening {
    const { id, keepMs, waitMs, timeoutMs } = this.#spec;
    return {
      operation: id,
      claims: [...this.#claims.values()],
      keepMs,
      waitMs,
      timeoutMs,
      patienceMs: this.keyCount > 1 ? patienceMs : undefined,
      wantsHorizon: this.calls.some((call) => call.delivery?.sentAt !== undefined),
    };
  }

  async work(transaction: Transaction<unknown>): Promise<Closing> {
    this.#findings = transaction.findings;
    this.#chooseRunners(transaction.findings);
    const fresh: C[] = [];
    for (const [id, call] of this.#runners) {
      if (call.refusal) this.#written.set(id, call.refusal);
      else fresh.push(call);
    }
    try {
      if (this.#spec.mode === 'batch') await this.#runBatch(transaction, fresh);
      else await this.#runEach(transaction, fresh);
    } catch (error) {
      if (this.#running) this.#thrown = { by: this.#running, error };
      throw error;
    }
    this.#running = undefined;
    const results: { id: Digest; result: Buffer }[] = [];
    const unused: Digest[] = [];
    for (const id of this.#claims.keys()) {
      const written = this.#written.get(id);
      if (written?.stored) results.push({ id, result: written.stored });
      else if (!written && !transaction.findings.records.has(id)) unused.push(id);
    }
    return { results, unused };
  }

  #chooseRunners({ records, laneHeads, horizon }: Findings): void {
    const heldChains = new Set<Chain>();
    for (const call of this.calls) {
      const { subject, delivery } = call;
      const head = delivery?.lane && laneHeads.get(delivery.lane);
      if (isMoot(call) || (delivery && heldChains.has(delivery.chain))) {
        this.#turnedAway.set(call, { status: 'skipped' });
      } else if (records.has(subject.id) || this.#runners.has(subject.id)) {
        // A repeat changes nothing, so it need not wait for its turn.
      } else if (horizon > 0 && delivery?.sentAt !== undefined && delivery.sentAt <= horizon) {
        this.#turnedAway.set(call, { status: 'too-old' });
      } else if (head && head !== subject.id) {
        heldChains.add(delivery.chain);
        this.#turnedAway.set(call, { status: 'held', head });
      } else {
        this.#runners.set(subject.id, call);
      }
    }
  }

  /** One after another: inside a transaction, row locks would not keep two handlers apart. */
  async #runEach(transaction: Transaction<unknown>, calls: readonly C[]): Promise<void> {
    const { definition, format } = this.#spec;
    for (const call of calls) {
      this.#running = call;
      const value = await transaction.lend((tx) => definition.handle?.(snapshot(call.subject.input), { tx }));
      this.#written.set(call.subject.id, format.write({ value }));
    }
  }

  async #runBatch(transaction: Transaction<unknown>, calls: readonly C[]): Promise<void> {
    if (calls.length === 0) return;
    const { definition, format, name } = this.#spec;
    if (calls.length === 1) this.#running = calls[0];
    const inputs = calls.map((call) => snapshot(call.subject.input));
    const values: unknown = await transaction.lend((tx) => definition.handleBatch?.(inputs, { tx }));
    if (values !== undefined && !(Array.isArray(values) && values.length === calls.length)) {
      throw new OncewardError(
        'UNSTORABLE_VALUE',
        `handleBatch of '${name}' must return nothing, or an array with one value for each of its ${calls.length} inputs.`,
      );
    }
    for (const [index, call] of calls.entries()) {
      this.#running = call;
      this.#written.set(call.subject.id, format.write({ value: values?.[index] }));
    }
  }

  /** Only for after the commit. */
  verdict(call: C): Verdict {
    const turnedAway = this.#turnedAway.get(call);
    if (turnedAway) return turnedAway;
    const { id, fingerprint } = call.subject;
    const lane = call.delivery?.lane;
    const headsLane = lane !== undefined && this.#findings?.laneHeads.get(lane) === id;
    const record = this.#findings?.records.get(id);
    if (record) {
      const differs = fingerprint !== null && record.fingerprint !== null && fingerprint !== record.fingerprint;
      return differs ? { status: 'conflict' } : { status: 'found', stored: record.result, headsLane };
    }
    const { stored, result } = this.#written.get(id) as Written;
    return this.#runners.get(id) === call
      ? { status: 'ran', result, headsLane }
      : { status: 'found', stored, headsLane };
  }

  /** True if the transaction failed before its claims were taken, so that no handler is to blame. */
  get neverStarted(): boolean {
    return this.#findings === undefined;
  }

  /**
   * What the transaction's failure means for the call that caused it. A `Rejection` gives no verdict yet: its
   * writes are gone with the claim, and a second transaction keeps it unless another copy gets in first.
   */
  failure(error: unknown): Verdict | undefined {
    if (this.neverStarted && hasCode(error, 'BUSY')) return { status: 'busy' };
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
