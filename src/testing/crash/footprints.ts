import type { Digest } from '../../core/digest.js';
import { decodeJson } from '../../core/json.js';
import type { OutboxCatalog, OutboxMessage } from '../../core/outbox.js';
import { lookUp } from '../../core/runs.js';
import { hasTransactions, type LeaseStore } from '../../core/store.js';
import type { Spec } from '../../operations/definition.js';
import type { Identified } from '../../operations/identify.js';

export interface EmittedMessage extends Pick<OutboxMessage, 'topic' | 'orderBy' | 'headers'> {
  readonly payload: unknown;
}

const PAGE = 500;

/** What a crash test has left in onceward's tables. It removes that and nothing else, since others may share them. */
export class Footprints {
  readonly #store: LeaseStore;
  readonly #application: string;
  readonly #outbox: OutboxCatalog | undefined;
  /** With each one's operation. */
  readonly #records = new Map<Digest, number>();
  readonly #positions = new Set<Digest>();
  #lastMessage: string | undefined;

  constructor(store: LeaseStore, application: string) {
    this.#store = store;
    this.#application = application;
    this.#outbox = hasTransactions(store) ? store.outbox.catalog : undefined;
  }

  readonly note = (spec: Spec, { id, gate }: Identified): void => {
    this.#records.set(id, spec.id);
    if (gate && !gate.column) this.#positions.add(gate.id);
  };

  /** The messages that are in the outbox now are not the test's. */
  async begin(): Promise<void> {
    await this.#newMessages();
  }

  /** Takes the messages that have been committed since the last call out of the outbox. */
  async takeMessages(): Promise<EmittedMessage[]> {
    const taken: EmittedMessage[] = [];
    for (const { id, topic, orderBy, headers } of await this.#newMessages()) {
      const shown = await this.#outbox?.show(this.#application, id);
      if (shown) taken.push({ topic, orderBy, headers, payload: decodeJson(shown.body) });
      await this.#outbox?.decide(this.#application, id, 'discard');
    }
    return taken;
  }

  async erase(): Promise<void> {
    const { runs, oversight, rehearsal } = this.#store;
    await this.takeMessages();
    for (const [id, operation] of this.#records) {
      const found = await lookUp(runs, id, operation);
      if (found.kind === 'record') await oversight.forgetRecord(id);
      if (found.kind === 'run')
        await runs.request({ kind: 'free', id, operation, expected: found.stamp, lapsedAt: null });
    }
    if (this.#positions.size > 0) await rehearsal.forgetPositions([...this.#positions]);
    this.#records.clear();
    this.#positions.clear();
  }

  async #newMessages(): Promise<OutboxMessage[]> {
    const page = (await this.#outbox?.list(this.#application, { after: this.#lastMessage, limit: PAGE })) ?? [];
    this.#lastMessage = page.at(-1)?.id ?? this.#lastMessage;
    return page.length < PAGE ? page : [...page, ...(await this.#newMessages())];
  }
}
