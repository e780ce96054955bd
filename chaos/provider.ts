import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listen } from './http.js';
import type { Entry } from './ledgers.js';
import type { Policy } from './orders.js';
import { ReplyLoss } from './reply-loss.js';

export interface ProviderRequest {
  readonly action: 'charge' | 'ask';
  readonly order: number;
  readonly card: Policy;
  readonly idempotencyKey: string;
  readonly fence: number;
}

/**
 * A card company. Under `retry` it honours idempotency keys. Under `ask` it answers questions, and refuses a fence
 * below one that it has seen. Under `hold` it does neither, and charges whenever it is called.
 */
export class Provider {
  readonly charges: Entry[] = [];
  readonly replies = new ReplyLoss();
  readonly #receipts = new Map<string, string>();
  readonly #fences = new Map<string, number>();

  readonly #server = createServer(async (request, response) => {
    const asked = (await json(request).catch(() => undefined)) as ProviderRequest | undefined;
    if (!asked || this.#isFencedOff(asked)) return response.writeHead(409).end();
    if (asked.action === 'ask') return response.end(this.receiptFor(asked.idempotencyKey));
    const receipt = this.#charge(asked);
    return this.replies.takesNext() ? response.destroy() : response.end(receipt);
  });

  start(): Promise<number> {
    return listen(this.#server);
  }

  receiptFor(idempotencyKey: string): string | undefined {
    return this.#receipts.get(idempotencyKey);
  }

  #isFencedOff({ card, idempotencyKey, fence }: ProviderRequest): boolean {
    if (card !== 'ask') return false;
    if (fence < (this.#fences.get(idempotencyKey) ?? 0)) return true;
    this.#fences.set(idempotencyKey, fence);
    return false;
  }

  #charge({ order, card, idempotencyKey }: ProviderRequest): string {
    const known = card === 'retry' && this.receiptFor(idempotencyKey);
    if (known) return known;
    const receipt = randomUUID();
    this.#receipts.set(idempotencyKey, receipt);
    this.charges.push({ order, receipt });
    return receipt;
  }
}
