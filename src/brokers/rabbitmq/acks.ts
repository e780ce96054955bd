import type { Channel, Message } from 'amqplib';

/** The longest that an acknowledgement waits for others. */
const LINGER_MS = 10;

/**
 * One channel's acknowledgements, in as few frames as is safe. A frame costs both sides about as much as a delivery,
 * and "multiple" settles every earlier tag too, so it may cover only an unbroken run from the oldest.
 */
export class Acks {
  /** While set, nothing is sent until `flush` is called. */
  isWithholding = false;
  readonly #channel: Channel;
  /** Delivery tags, in order. */
  readonly #outstanding = new Set<number>();
  readonly #finished = new Set<number>();
  #timer: NodeJS.Timeout | undefined;
  #isDue = false;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Returns the function that acknowledges this delivery. */
  expect(tag: number): () => void {
    this.#outstanding.add(tag);
    return () => {
      this.#finished.add(tag);
      this.#timer ??= setTimeout(() => this.isWithholding || this.flush(), LINGER_MS);
      // Waiting any longer would leave too much of the prefetch window unused.
      if (this.#isDue || this.#finished.size * 8 < this.#outstanding.size) return;
      this.#isDue = true;
      setImmediate(() => this.#makeRoom());
    };
  }

  flush(): void {
    this.#sendRun();
    for (const tag of this.#finished) if (this.#outstanding.delete(tag)) this.#send(tag, false);
    this.#finished.clear();
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Those behind an unfinished message wait for a later run, unless they fill half the window. */
  #makeRoom(): void {
    this.#isDue = false;
    if (this.isWithholding) return;
    this.#sendRun();
    if (this.#finished.size === 0 || this.#finished.size * 2 > this.#outstanding.size) this.flush();
  }

  #sendRun(): void {
    let last: number | undefined;
    for (const tag of this.#outstanding) {
      if (!this.#finished.delete(tag)) break;
      this.#outstanding.delete(tag);
      last = tag;
    }
    if (last) this.#send(last, true);
  }

  #send(tag: number, multiple: boolean): void {
    try {
      this.#channel.ack({ fields: { deliveryTag: tag } } as Message, multiple);
    } catch {
      // The channel has closed, and the broker will deliver the message again.
    }
  }
}
