import { Fifo } from '../core/fifo.js';
import type { ConsumerName, ParkedQueue, ParkingChange } from '../core/parking.js';
import type { Reporter } from '../core/reporter.js';
import { type Job, messageDigest, type Obstacle } from './job.js';
import type { RetryPolicy } from './options.js';
import { standingOf } from './standing.js';

const MOST_CHANGES = 500;
const MOST_BYTES = 16 * 1024 * 1024;

interface Request {
  readonly change: ParkingChange;
  resolve(id: string | undefined): void;
  reject(error: unknown): void;
}

/** Writes a consumer's changes to the parked messages, in order, and many to a commit. */
export class Parker {
  /** Called after each commit, since any may have made a message due. */
  onWritten: () => void = () => {};
  readonly #name: ConsumerName;
  readonly #queue: ParkedQueue;
  readonly #retry: RetryPolicy;
  readonly #reporter: Reporter;
  readonly #requests = new Fifo<Request>();
  #isWriting = false;

  constructor(name: ConsumerName, queue: ParkedQueue, retry: RetryPolicy, reporter: Reporter) {
    this.#name = name;
    this.#queue = queue;
    this.#retry = retry;
    this.#reporter = reporter;
  }

  async park(job: Job, obstacle: Obstacle): Promise<void> {
    const { message, leased } = job;
    const standing = standingOf(job, obstacle, this.#retry);
    const id = await this.write(
      leased
        ? { kind: 'update', lease: leased.lease, standing }
        : { kind: 'add', message, digest: messageDigest(this.#name, message), standing },
    );
    job.trace?.parked(standing.reason, obstacle.error);
    job.awaitsRetry = standing.retryInMs !== undefined;
    if (id === undefined) return;
    const { reason, attempts, retryInMs, detail } = standing;
    const { consumer } = this.#name;
    const event = { consumer, id, reason, operation: detail.operation, attempts, error: obstacle.error };
    if (reason === 'held' || reason === 'early' || retryInMs !== undefined)
      this.#reporter.deferred({ ...event, retryInMs });
    else this.#reporter.parked(event);
  }

  write(change: ParkingChange): Promise<string | undefined> {
    return new Promise((resolve, reject) => {
      this.#requests.push({ change, resolve, reject });
      if (this.#isWriting) return;
      this.#isWriting = true;
      setImmediate(() => void this.#writeAll());
    });
  }

  async #writeAll(): Promise<void> {
    while (this.#requests.size > 0) {
      const batch = this.#takeBatch();
      try {
        const ids = await this.#queue.write(
          this.#name,
          batch.map(({ change }) => change),
        );
        for (const [index, request] of batch.entries()) request.resolve(ids[index]);
        this.onWritten();
      } catch (error) {
        // The rest fail too: a message must not be parked ahead of one that came before it.
        while (this.#requests.size > 0) batch.push(...this.#takeBatch());
        for (const request of batch) request.reject(error);
      }
    }
    this.#isWriting = false;
  }

  #takeBatch(): Request[] {
    const batch: Request[] = [];
    let bytes = 0;
    while (batch.length < MOST_CHANGES && bytes < MOST_BYTES) {
      const request = this.#requests.shift();
      if (!request) break;
      batch.push(request);
      if (request.change.kind === 'add') bytes += request.change.message.body.byteLength;
    }
    return batch;
  }
}
