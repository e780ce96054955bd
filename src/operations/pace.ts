import type { Mode } from './definition.js';

/** Decides how many keys share a transaction. */
export class Pace {
  readonly #mode: Mode;
  readonly #lanes: number;
  readonly #most: number;
  #limit: number;

  constructor(mode: Mode, capacity: number) {
    this.#mode = mode;
    this.#lanes = mode === 'batch' ? Math.min(capacity, 3) : capacity;
    this.#most = { single: 1, group: 48, batch: 1000 }[mode];
    this.#limit = this.#most;
  }

  get patienceMs(): number {
    return 50;
  }

  mayRequest(requested: number, open: number): boolean {
    return this.#mode === 'single' || (requested === 0 && (this.#limit < 8 || open < this.#lanes));
  }

  groupLimit(unanswered: number): number {
    return Math.min(Math.floor(this.#limit), Math.max(8, Math.ceil(unanswered / this.#lanes)));
  }

  committed(): void {
    this.#limit = Math.min(this.#most, this.#limit + 0.1);
  }

  failed(keys: number): void {
    this.#limit = Math.max(1, Math.min(this.#limit, keys / 2));
  }
}
