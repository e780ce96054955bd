import { type CallContext, type ExternalDefinition, type HandlerContext, sequence } from 'onceward';
import type { Queryable } from '../databases.js';
import { post } from '../http.js';
import { appendSql } from '../ledgers.js';
import { isSequenced, type Policy } from '../orders.js';
import type { ProviderRequest } from '../provider.js';
import type { Service } from './main.js';
import type { Placed } from './shop.js';

/** Shorter than most freezes, so that holders wake to find themselves overtaken. */
const LEASE = '2s';
const PROVIDER_TIMEOUT_MS = 10_000;

export const chargeOperation = (policy: Policy): string => `charge-${policy}`;

/** Books each order, and charges those that are paid by card. */
export async function startWarehouse({ setting, once, broker, parts, sql }: Service): Promise<void> {
  const booking = {
    // One replica in each mode.
    group: setting.replica % 2 === 1,
    handle: async ({ id, receipt }: Placed, { tx }: HandlerContext<Queryable>): Promise<void> =>
      void (await sql(tx, appendSql('bookings'), id, receipt)),
  };
  const book = once.atomic('book', { ...booking, key: ({ id }) => id });
  const bookInTurn = once.atomic('book-in-turn', { ...booking, guard: sequence.ofProducer({ start: 'first' }) });

  async function callProvider(action: ProviderRequest['action'], order: Placed, context: CallContext): Promise<string> {
    const { idempotencyKey, fence } = context;
    const request: ProviderRequest = { action, order: order.id, card: order.card as Policy, idempotencyKey, fence };
    const { status, body } = await post(setting.port, request, { timeout: PROVIDER_TIMEOUT_MS });
    if (status !== 200) throw new Error(`The provider answered ${status}.`);
    return body;
  }
  const charging = (policy: Policy, whenUnknown: ExternalDefinition<Placed, string>['whenUnknown']) =>
    once.external<Placed, string>(chargeOperation(policy), {
      key: ({ id }) => id,
      lease: LEASE,
      call: (order, context) =>
        callProvider('charge', order, context).catch((error: unknown) => Promise.reject(parts.failure(error))),
      whenUnknown,
      record: (receipt, { id }, { tx }) => sql(tx, appendSql('payments'), id, receipt),
    });
  const charge = {
    retry: charging('retry', 'retry'),
    hold: charging('hold', 'hold'),
    ask: charging('ask', async (order, context) => {
      const value = await callProvider('ask', order, context);
      return value ? { done: true, value } : { done: false };
    }),
  };

  await Promise.all([
    once.consume(parts.source(await broker.source(setting.brokerUrl, 'orders')), ({ shopper }: Placed) =>
      isSequenced(shopper) ? bookInTurn : book,
    ),
    once.consume(
      parts.source(await broker.source(setting.brokerUrl, 'charges')),
      ({ card }: Placed) => card && charge[card],
    ),
  ]);
}
