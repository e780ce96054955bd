import pg from 'pg';
import { type ContenderFactory, POOL_SIZE } from '../contender.js';
import { provider } from '../provider.js';

/** Insert-if-absent, the call, and an update with its result. It has no lease, no fingerprint and no expiry. */
export const start: ContenderFactory = async ({ database }) => {
  const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
  return {
    async call(message) {
      const { id } = message;
      const { rowCount } = await pool.query('insert into processed (id) values ($1) on conflict do nothing', [id]);
      if (rowCount === 0) return (await pool.query('select result from processed where id = $1', [id])).rows[0].result;
      const receipt = await provider.charge(message, id);
      await pool.query('update processed set result = $2 where id = $1', [id, JSON.stringify(receipt)]);
      return receipt;
    },
    close: () => pool.end(),
  };
};
