import type { Message } from './workload.js';

export interface Receipt {
  charge: string;
  amount: number;
}

/** Another system that answers at once, so that only the protection is timed. It counts its charges. */
export const provider = {
  charges: 0,
  async charge({ amount }: Message, idempotencyKey: string): Promise<Receipt> {
    provider.charges++;
    return { charge: idempotencyKey, amount };
  },
};
