import type { Digest } from '../../core/digest.js';
import { OncewardError } from '../../core/errors.js';
import { advanced, type Gate, type Judgement, judge, type Position } from '../../core/guard.js';
import type { Closing, Transaction } from '../../core/store.js';
import type { Call } from '../call.js';

/** The locked positions of one transaction's entities, as its calls move them. */
export class Positions {
  readonly #transaction: Transaction<unknown>;
  readonly #current: Map<Digest, Position>;
  readonly #moved = new Map<Position, Gate>();

  /** Those in our table were locked with the claims. */
  static async lock(transaction: Transaction<unknown>, gates: readonly Gate[]): Promise<Positions> {
    const column = gates[0]?.column;
    return new Positions(
      transaction,
      column ? await transaction.lockRows(column, gates) : transaction.findings.positions,
    );
  }

  private constructor(transaction: Transaction<unknown>, found: ReadonlyMap<Digest, Position>) {
    this.#transaction = transaction;
    this.#current = new Map(found);
  }

  /** If the call may run, its entity moves on at once: should the handler fail, so does the whole transaction. */
  admit({ subject: { gate, fingerprint }, refusal }: Call): Judgement {
    if (!gate) return 'run';
    const position = this.#current.get(gate.id) ?? { value: null, fingerprint: null };
    this.#current.set(gate.id, position);
    const judgement = judge(gate.rule, position, fingerprint);
    // A refusal has changed nothing, but it has had its turn in a sequence.
    if (judgement === 'run' && (!refusal || gate.rule.kind === 'sequence')) {
      position.value = advanced(gate.rule);
      position.first ??= position.value;
      position.fingerprint = fingerprint;
      this.#moved.set(position, gate);
    }
    return judgement;
  }

  /** Writes those that are in a column, and returns those that go with the commit. */
  async save(): Promise<Closing['positions']> {
    const changes = Array.from(this.#moved, ([{ value, fingerprint, first }, gate]) => ({
      gate,
      value: value as string,
      first: first as string,
      fingerprint,
    }));
    const column = changes[0]?.gate.column;
    if (!column) return changes;
    if (await this.#transaction.writeRows(column, changes)) return [];
    // With the row the position would be gone, and an older message could bring the entity back.
    throw new OncewardError(
      'ROW_MISSING',
      `The guard keeps its position in ${column.table}.${column.name}, and the handler left no row there. Insert the row and mark it instead of deleting it, or leave out \`column\`.`,
    );
  }
}
