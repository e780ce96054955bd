import { Probation } from '../shared/probation.js';

const MARGIN_MS = 1000;

/** Pulsar does not count the redelivery of what a dead consumer had. On a shared subscription that comes at any time. */
export class Suspicion {
  readonly probation = new Probation();
  readonly #newest = new Map<string, number>();
  #arrivedAt = Date.now();

  /** Suspicious are a message that is older than those before it, and an old one after a silence. */
  fallsOn(topic: string, sentAt: number): boolean {
    const now = Date.now();
    const newest = this.#newest.get(topic) ?? sentAt;
    const followsSilence = Math.max(this.#arrivedAt, sentAt) < now - MARGIN_MS;
    if (followsSilence || sentAt < newest - MARGIN_MS) this.probation.restart();
    this.#newest.set(topic, Math.max(newest, sentAt));
    this.#arrivedAt = now;
    return this.probation.isOn;
  }
}
