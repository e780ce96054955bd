/** How often reading starts over from the very first row. */
const FULL_PASS_MS = 1000;

/**
 * Where the relay reads next. Rows are numbered before they commit, so one can appear behind any point that has been
 * read. Going back to the first row every time would cross all that has been deleted and not yet vacuumed. So each
 * pass goes back a second or two, which finds ordinary late commits at once, and a full pass finds all the others.
 */
export class Cursor {
  afterRow = 0;
  #highest = 0;
  #highestAtLastFullPass = 0;
  #recentFloor = 0;
  #fullPassAt = performance.now() + FULL_PASS_MS;

  /** `lastRow`: the last that was read, if any. */
  advance(lastRow: number | undefined, isAtEnd: boolean): void {
    this.#highest = Math.max(this.#highest, lastRow ?? 0);
    if (performance.now() < this.#fullPassAt) {
      this.afterRow = isAtEnd || lastRow === undefined ? this.#recentFloor : lastRow;
      return;
    }
    this.afterRow = 0;
    this.#recentFloor = this.#highestAtLastFullPass;
    this.#highestAtLastFullPass = this.#highest;
    this.#fullPassAt = performance.now() + FULL_PASS_MS;
  }
}
