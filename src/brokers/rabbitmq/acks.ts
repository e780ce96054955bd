import type { Channel, Message } from 'amqplib';

/** One channel's acknowledgements, sent once per turn of the event loop and in as few frames as is safe. */
export class Acks {
  /** While set, nothing is sent until `flush` is called. */
  isWithholding = false;
  readonly #channel: Channel;
  /** In delivery order. */
  readonly #outstanding = new Set<Message>();
  readonly #finished = new Set<Message>();

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Returns the function that acknowledges `message`. */
  expect(message: Message): () => void {
    this.#outstanding.add(message);
    return () => {
      if (this.#finished.size === 0) setImmediate(() => this.isWithholding || this.flush());
      this.#finished.add(message);
    };
  }

  flush(): void {
    // "Multiple" settles every earlier tag too, so it may cover only an unbroken run from the oldest.
    let endOfRun: Message | undefined;
    for (const message of this.#outstanding) {
      if (!this.#finished.delete(message)) break;
      this.#outstanding.delete(message);
      endOfRun = message;
    }
    if (endOfRun) this.#send(endOfRun, true);
    for (const message of this.#finished) if (this.#outstanding.delete(message)) this.#send(message, false);
    this.#finished.clear();
  }

  #send(message: Message, multiple: boolean): void {
    try {
      this.#channel.ack(message, multiple);
    } catch {
      // The channel has closed, and the broker will deliver the message again.
    }
  }
}
