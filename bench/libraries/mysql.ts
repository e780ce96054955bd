import mysql, { type PoolConnection, type ResultSetHeader } from 'mysql2/promise';
import { mysqlStore } from 'onceward/mysql';
import { POOL_SIZE } from '../contender.js';
import { bookOne, totalsOf } from '../handlers.js';
import type { OpenLibrary } from './library.js';

export const open: OpenLibrary = (uri, use) => {
  const pool = mysql.createPool({ uri, connectionLimit: POOL_SIZE });
  return use<PoolConnection>({
    store: () => mysqlStore(pool),
    async transaction(work) {
      const connection = await pool.getConnection();
      await connection.beginTransaction();
      await work(connection);
      await connection.commit();
      connection.release();
    },
    claim: async (tx, id) =>
      (await tx.query<ResultSetHeader>('insert ignore into processed (id) values (?)', [id]))[0].affectedRows === 1,
    bookOne: (tx, message) => bookOne({ query: (sql, values) => tx.query(sql.replace(/\$\d/g, '?'), values) }, message),
    async bookMany(tx, messages) {
      const totals = [...totalsOf(messages)].sort(([a], [b]) => a - b);
      await tx.query('insert into accounts values ? on duplicate key update balance = balance + values(balance)', [
        totals,
      ]);
      await tx.query('insert into ledger values ?', [messages.map(({ id, account, amount }) => [id, account, amount])]);
    },
    close: () => pool.end(),
  });
};
