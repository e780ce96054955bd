import type { Digest } from '../core/digest.js';
import type { ConsumerName, ParkedQueue } from '../core/parking.js';

const FULL_CHECK_MS = 500;
/** With very many early messages, full checks take no more than a tenth of the time. */
const REST_FACTOR = 9;

/**
 * Has the store check whether early messages' turns have come: at once for the entities that this consumer has
 * touched, and now and then for all, since another process or the application's own SQL may have moved them.
 */
export class Turns {
  onMoved: () => void = () => {};
  readonly #name: ConsumerName;
  readonly #queue: ParkedQueue;
  #touched = new Set<Digest>();
  /** While false, guarded messages cost no checks. */
  #mayBeWaiting = false;
  #earlyCount = 0;
  #fullCheckAt = 0;

  constructor(name: ConsumerName, queue: ParkedQueue) {
    this.#name = name;
    this.#queue = queue;
  }

  /** For after the commit: of the entity's new position, or of a message's parking as early. */
  touch(entity: Digest, isEarly: boolean): void {
    if (isEarly) this.#earlyCount++;
    this.#mayBeWaiting ||= isEarly;
    if (!this.#mayBeWaiting) return;
    this.#touched.add(entity);
    this.onMoved();
  }

  checkAllNext(): void {
    this.#fullCheckAt = 0;
  }

  async check(): Promise<void> {
    const touched = [...this.#touched];
    this.#touched = new Set();
    const startedAt = performance.now();
    if (startedAt < this.#fullCheckAt) {
      if (touched.length > 0) await this.#queue.release(this.#name, touched);
      return;
    }
    const earlyCount = this.#earlyCount;
    this.#mayBeWaiting = (await this.#queue.release(this.#name, undefined)) || earlyCount !== this.#earlyCount;
    this.#fullCheckAt = Math.max(
      startedAt + FULL_CHECK_MS,
      performance.now() + (performance.now() - startedAt) * REST_FACTOR,
    );
  }
}
