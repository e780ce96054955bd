import { OncewardError } from '../core/errors.js';
import type { Source } from '../core/source.js';

/** Keeps two running consumers of different topics from sharing a name by default, and so their parked messages. */
export class Origins {
  readonly #running = new Set<Pick<Source, 'name' | 'origin'>>();

  /** Returns a function for when the consumer has stopped. */
  claim(givenName: string | undefined, { name, origin = '' }: Source): () => void {
    if (givenName !== undefined) return () => {};
    if ([...this.#running].some((other) => other.name === name && other.origin !== origin)) {
      const advice = 'Give each a name of its own: consume(source, operation, { name }).';
      throw new OncewardError('INVALID_OPTION', `A consumer of other topics is called ${name} too. ${advice}`);
    }
    const claim = { name, origin };
    this.#running.add(claim);
    return () => void this.#running.delete(claim);
  }
}
