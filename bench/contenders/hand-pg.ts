import pg from 'pg';
import { type ContenderFactory, POOL_SIZE } from '../contender.js';
import { bookMany, bookOne, type Queryable, REFUSED, receipt } from '../handlers.js';
import type { Message } from '../workload.js';

/** BEGIN, insert-if-absent, the handler, COMMIT. It keeps no fingerprint, no expiry and no refusal. */
export const start: ContenderFactory = async ({ database, workload, mode, prepare }) => {
  const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
  const names = new Map<string, string>();
  const nameOf = (text: string): string => names.get(text) ?? (names.set(text, `s${names.size}`).get(text) as string);
  const book = mode === 'batch' ? (db: Queryable, message: Message) => bookMany(db, [message]) : bookOne;

  async function call(message: Message): Promise<unknown> {
    const client = await pool.connect();
    const query = (text: string, values: unknown[]): Promise<pg.QueryResult> =>
      prepare ? client.query({ text, name: nameOf(text) }, values) : client.query(text, values);
    try {
      await client.query('begin');
      const { rowCount } = await query('insert into processed (id) values ($1) on conflict do nothing', [message.id]);
      const isRefused = rowCount === 1 && (await book({ query }, message)) === REFUSED;
      let value: unknown;
      if (workload.returnsValue && rowCount === 1) {
        value = receipt(message);
        await client.query('update processed set result = $2 where id = $1', [message.id, JSON.stringify(value)]);
      } else if (workload.returnsValue) {
        value = (await client.query('select result from processed where id = $1', [message.id])).rows[0].result;
      }
      await client.query(isRefused ? 'rollback' : 'commit');
      return value;
    } finally {
      client.release();
    }
  }

  return { call, close: () => pool.end() };
};
