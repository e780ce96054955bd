import Sqlite from 'better-sqlite3';
import type { ContenderFactory } from '../contender.js';
import { sqliteBooker } from '../handlers.js';
import type { Message } from '../workload.js';

/** Synchronous, with every statement prepared once. */
export const start: ContenderFactory = async ({ database }) => {
  const db = new Sqlite(database).exec('pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on');
  const claim = db.prepare('insert into processed (id) values (?) on conflict do nothing');
  const book = sqliteBooker(db);
  const apply = db.transaction((message: Message) => {
    if (claim.run(message.id).changes === 1) book(message);
  });
  return { call: async (message) => apply.immediate(message), close: async () => void db.close() };
};
