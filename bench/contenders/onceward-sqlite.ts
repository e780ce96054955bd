import { createOnce } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';
import type { ContenderFactory } from '../contender.js';
import { sqliteBooker } from '../handlers.js';
import type { Message } from '../workload.js';

export const start: ContenderFactory = async ({ database, mode }) => {
  const once = createOnce({ name: 'bench', store: sqliteStore(database) });
  await once.migrate();
  const identity = { key: (message: Message) => message.id, orderBy: (message: Message) => message.account };
  const debit =
    mode === 'batch'
      ? once.atomic('debit', { ...identity, handleBatch: (messages, { tx }) => messages.forEach(sqliteBooker(tx)) })
      : once.atomic('debit', {
          ...identity,
          group: mode === 'group',
          handle: (message, { tx }) => sqliteBooker(tx)(message),
        });
  return { call: debit.attempt, close: () => once.close() };
};
