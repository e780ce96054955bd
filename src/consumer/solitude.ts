import { Tally } from '../core/tally.js';

/** Lets one message run while no other does, so that a death of the process can be laid at its door. */
export class Solitude {
  /** Set while a message runs alone or waits to. Others must not enter until it is unset. */
  ending: Promise<void> | undefined;
  /** The runs in progress, other than the one that is alone. */
  readonly company = new Tally();

  async alone<T>(work: () => Promise<T>): Promise<T> {
    while (this.ending) await this.ending;
    const running = this.company.atMost(0).then(work);
    const end = (): void => {
      this.ending = undefined;
    };
    this.ending = running.then(end, end);
    return running;
  }
}
