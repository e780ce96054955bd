import type { Emitted } from '../../core/outbox.js';
import { savepointCommands } from './transaction-control.js';

/** A transaction's outgoing messages until its commit. It follows savepoints, as rows in the database would. */
export class MessageBuffer {
  readonly messages: Emitted[] = [];
  readonly #savepoints: { name: string; length: number }[] = [];

  /** For each statement of a handler, before it runs. */
  follow(sql: string): void {
    for (const { verb, name } of savepointCommands(sql)) {
      if (verb === 'savepoint') {
        this.#savepoints.push({ name, length: this.messages.length });
        continue;
      }
      const index = this.#savepoints.findLastIndex((savepoint) => savepoint.name === name);
      const savepoint = this.#savepoints[index];
      if (!savepoint) continue;
      if (verb === 'rollback') this.messages.length = savepoint.length;
      this.#savepoints.length = verb === 'rollback' ? index + 1 : index;
    }
  }
}
