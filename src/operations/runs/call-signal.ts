import { OncewardError } from '../../core/errors.js';
import type { Lease } from './lease.js';

/** The `signal` of one external call. It is costly, and so is made only for a call that asks for it. */
export class CallSignal {
  readonly #lease: Lease;
  #controller: AbortController | undefined;
  #reason: unknown;
  #timer: NodeJS.Timeout | undefined;
  #hasEnded = false;

  constructor(lease: Lease) {
    this.#lease = lease;
  }

  get signal(): AbortSignal {
    if (this.#controller) return this.#controller.signal;
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    if (this.#reason) this.#controller.abort(this.#reason);
    if (this.#hasEnded) return signal;
    this.#lease.onLost = () => this.#watch();
    this.#watch();
    // A process that wakes from a freeze goes on with its call before any timer fires. So asking checks the clock.
    const isAborted = (): boolean => this.#check() !== undefined;
    return Object.defineProperties(signal, {
      aborted: { get: isAborted },
      throwIfAborted: {
        value: (): void => {
          if (isAborted()) throw this.#reason;
        },
      },
    });
  }

  abort(reason: unknown): void {
    this.#reason ??= reason;
    this.#controller?.abort(this.#reason);
  }

  end(): void {
    this.#hasEnded = true;
    this.#lease.onLost = undefined;
    if (this.#timer) clearTimeout(this.#timer);
  }

  #watch(): void {
    clearTimeout(this.#timer);
    if (!this.#check()) this.#timer = setTimeout(() => this.#watch(), Math.ceil(this.#lease.leftMs));
  }

  #check(): unknown {
    if (!this.#reason && !this.#hasEnded && this.#lease.leftMs <= 0) {
      this.abort(new OncewardError('LEASE_LOST', 'The lease was not renewed in time, and another may take over.'));
    }
    return this.#reason;
  }
}
