import { hasCode } from '../core/errors.js';
import { Fifo } from '../core/fifo.js';
import type { ConsumerName, ParkedQueue, ParkingChange } from '../core/parking.js';
import type { Reporter } from '../core/reporter.js';
import { type Job, messageDigest, type Obstacle } from './job.js';
import type { RetryPolicy } from './options.js';
import { standingOf } from './standing.js';

const MOST_CHANGES = 500;
const MOST_BYTES = 16 * 1024 * 1024;

/** Deliveries that join the end of one lane. Once one has failed to, the rest must not be parked ahead of it. */
export interface Procession {
  failure: unknown;
}

interface Request {
  readonly change: ParkingChange;
  readonly procession: Procession | undefined;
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

  async park(job: Job, obstacle: Obstacle, procession: Procession): Promise<void> {
    const { message, leased } = job;
    const standing = standingOf(job, obstacle, this.#retry);
    const id = await this.write(
      leased
        ? { kind: 'update', lease: leased.lease, standing }
        : { kind: 'add', message, digest: messageDigest(this.#name, message), standing },
      !leased && standing.lane ? procession : undefined,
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

  write(change: ParkingChange, procession?: Procession): Promise<string | undefined> {
    return new Promise((resolve, reject) => {
      this.#requests.push({ change, procession, resolve, reject });
      if (this.#isWriting) return;
      this.#isWriting = true;
      setImmediate(() => void this.#writeAll());
    });
  }

  async #writeAll(): Promise<void> {
    while (this.#requests.size > 0) {
      const batch = this.#takeBatch();
      try {
        await this.#writeBatch(batch);
      } catch (error) {
        // The rest fail too: a message must not be parked ahead of one that came before it.
        while (this.#requests.size > 0) batch.push(...this.#takeBatch());
        for (const request of batch) fail(request, error);
      }
    }
    this.#isWriting = false;
  }

  /** A message that is too large for the store is found by halving, and fails alone. */
  async #writeBatch(requests: readonly Request[]): Promise<void> {
    for (const { procession, reject } of requests) if (procession?.failure) reject(procession.failure);
    const batch = requests.filter(({ procession }) => !procession?.failure);
    const [first, second] = batch;
    if (!first) return;
    try {
      const changes = batch.map(({ change }) => change);
      const ids = await this.#queue.write(this.#name, changes);
      for (const [index, request] of batch.entries()) request.resolve(ids[index]);
      this.onWritten();
    } catch (error) {
      if (!hasCode(error, 'LIMIT_EXCEEDED')) throw error;
      if (second) {
        await this.#writeBatch(batch.slice(0, batch.length >> 1));
        await this.#writeBatch(batch.slice(batch.length >> 1));
        return;
      }
      if (first.change.kind === 'add')
        this.#reporter.unparked(this.#name.consumer, first.change.standing.reason, error);
      fail(first, error);
    }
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

function fail({ procession, reject }: Request, error: unknown): void {
  if (procession) procession.failure ??= error;
  reject(error);
}
