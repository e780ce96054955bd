/** Longer than a consumer takes to get back to where it died, from the last acknowledgement that the broker got. */
const LASTS_MS = 1000;

/**
 * For brokers that do not say what they have delivered before. Counting every message in the store would be slow, so
 * only those count as redelivered that come before, or just after, the first acknowledgement. A process that dies
 * later than that has made progress, and its successor meets the culprit sooner.
 */
export class Probation {
  #endsAt = Infinity;

  get isOn(): boolean {
    return this.#endsAt > performance.now();
  }

  restart(): void {
    this.#endsAt = Infinity;
  }

  progressed(): void {
    if (this.#endsAt === Infinity) this.#endsAt = performance.now() + LASTS_MS;
  }
}
