import { setTimeout } from 'node:timers/promises';
import { Random } from '../src/testing/random.js';
import { type Answer, post } from './http.js';
import { newOrder, type Order, SHOPPERS } from './orders.js';

const IN_FLIGHT = 128;
const ANSWER_MS = 2000;
const RETRY_MS = 100;
const LAST_ANSWER_MS = 120_000;
/** As behind a load balancer, a shop that fails to answer gets only a trickle until it does. */
const TRICKLE = 100;

/** An order, with the final answer to each time that its shopper pressed Pay. */
export interface Purchase {
  readonly order: Order;
  readonly key: string;
  presses: number;
  readonly answers: Answer[];
}

/** Places orders as impatient people on bad networks do, and writes down what they are told. */
export class Shoppers {
  readonly purchases: Purchase[] = [];
  /** Accepted orders that are paid by card. */
  cardOrders = 0;
  readonly #shops: readonly number[];
  readonly #silentShops = new Set<number>();
  readonly #orders: Random;
  readonly #whims: Random;
  /** Every shopper's keys are 1, 2, 3, so that only the caller tells them apart. */
  readonly #lastKeys = new Uint32Array(SHOPPERS);
  #giveUpAt = Infinity;

  constructor(shops: readonly number[], seed: number) {
    this.#shops = shops;
    this.#orders = new Random(`orders ${seed}`);
    this.#whims = new Random(`whims ${seed}`);
  }

  /** Orders, except while `mustWait`. Resolves after `stop`. */
  async shop(mustWait: () => boolean): Promise<void> {
    const one = async (): Promise<void> => {
      while (this.#giveUpAt === Infinity) await (mustWait() ? setTimeout(RETRY_MS) : this.#purchase());
    };
    await Promise.all(Array.from({ length: IN_FLIGHT }, one));
  }

  /** What has begun is still repeated until it is answered, for a while. */
  stop(): void {
    this.#giveUpAt = performance.now() + LAST_ANSWER_MS;
  }

  async #purchase(): Promise<void> {
    const order = newOrder(this.purchases.length, this.#orders);
    const number = (this.#lastKeys[order.shopper] ?? 0) + 1;
    this.#lastKeys[order.shopper] = number;
    const purchase: Purchase = { order, key: String(number), presses: 0, answers: [] };
    this.purchases.push(purchase);
    const presses = [purchase];
    if (this.#whims.oneIn(10)) presses.push(purchase);
    if (this.#whims.oneIn(20)) presses.push(this.#whims.pick(this.purchases));
    await Promise.all(presses.map((each) => this.#press(each)));
    if (order.card && purchase.answers[0]?.status === 201) this.cardOrders++;
  }

  async #press(purchase: Purchase): Promise<void> {
    const { order, key, answers } = purchase;
    purchase.presses++;
    const options = { headers: { 'idempotency-key': key, shopper: order.shopper }, timeout: ANSWER_MS };
    while (performance.now() < this.#giveUpAt) {
      const shop = this.#pickShop();
      const answer = await post(shop, order, options).catch(() => {});
      this.#silentShops[answer ? 'delete' : 'add'](shop);
      if (answer && answer.status < 500 && answer.status !== 409) return void answers.push(answer);
      await setTimeout(RETRY_MS);
    }
  }

  #pickShop(): number {
    const answering = this.#shops.filter((shop) => !this.#silentShops.has(shop));
    return this.#whims.pick(answering.length === 0 || this.#whims.oneIn(TRICKLE) ? this.#shops : answering);
  }
}
