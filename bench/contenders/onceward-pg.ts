import { createOnce, Rejection, subscribe, version } from 'onceward';
import { pgStore } from 'onceward/pg';
import pg from 'pg';
import { type ContenderFactory, POOL_SIZE } from '../contender.js';
import { bookMany, bookOne, REFUSED, receipt } from '../handlers.js';
import { isRefused, type Message } from '../workload.js';

export const start: ContenderFactory = async ({ database, workload: { returnsValue }, mode, prepare, guard }) => {
  const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
  // The first clean-up has begun before the warm-up is over.
  const once = createOnce({ name: 'bench', store: pgStore(pool, { prepare }), cleanup: '1s' });
  await once.migrate();
  const account = (message: Message): number => message.account;
  const column = guard === 'column' ? { table: 'accounts', id: 'id', name: 'version' } : undefined;
  const identity = {
    orderBy: account,
    ...((!guard || guard === 'table and key') && { key: (message: Message) => message.id }),
    ...(guard && { guard: version({ entity: account, version: (message: Message) => message.version, column }) }),
  };
  const debit =
    mode === 'batch'
      ? once.atomic('debit', {
          ...identity,
          async handleBatch(messages, { tx }) {
            await bookMany(tx, messages);
            if (messages.some(isRefused)) throw new Rejection('refused');
            return returnsValue ? messages.map(receipt) : undefined;
          },
        })
      : once.atomic('debit', {
          ...identity,
          group: mode === 'group',
          async handle(message, { tx }) {
            if ((await bookOne(tx, message)) === REFUSED) throw new Rejection('refused');
            return returnsValue ? receipt(message) : undefined;
          },
        });

  let forgotten = 0;
  subscribe('pruned', ({ records }) => {
    forgotten += records;
  });

  return {
    call: debit.attempt,
    forgotten: () => forgotten,
    async consume(source, prefetch, onFinished) {
      subscribe('outcome', ({ durationMs }) => onFinished(durationMs));
      const consumer = await once.consume(source, debit, { prefetch });
      return () => consumer.stop();
    },
    close: () => once.close().then(() => pool.end()),
  };
};
