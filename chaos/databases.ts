import mysql from 'mysql2/promise';
import type { Store } from 'onceward';
import { mysqlStore } from 'onceward/mysql';
import { pgStore } from 'onceward/pg';
import pg from 'pg';
import { mysqlOnce, startMysql } from '../test/servers/mysql.js';
import { queryOnce, startPostgres } from '../test/servers/postgres.js';
import type { Server } from './server.js';

export interface Queryable {
  query(sql: string, values: unknown[]): Promise<unknown>;
}

export interface Database {
  /** With its default durability. */
  start(): Promise<Server>;
  /** On a connection that onceward knows nothing of. */
  query(url: string, sql: string): Promise<Record<string, unknown>[]>;
  open(url: string): { store: Store<Queryable>; close(): Promise<void> };
  /** Takes SQL with `?` for parameters. */
  dialect(sql: string): string;
  /** For one connection: tells the server's chunks that confirm a commit. */
  commitSpotter(): (chunk: Buffer) => boolean;
}

const postgres: Database = {
  start: () => startPostgres(),
  query: queryOnce,
  open(url) {
    const pool = new pg.Pool({ connectionString: url });
    return { store: pgStore(pool) as Store<Queryable>, close: () => pool.end() };
  },
  dialect: (sql) => sql.split('?').reduce((text, part, index) => `${text}$${index}${part}`),
  // An external call's claim and result are single statements, which commit by themselves and are known by their column.
  commitSpotter: () => (chunk) => chunk.includes('COMMIT\0') || chunk.includes('line\0'),
};

const MYSQL_OK = { marker: 4, status: 7, inTransaction: 1 };

const mysqlServer: Database = {
  async start() {
    const server = await startMysql('mysql');
    await mysqlOnce(server.url, 'create database chaos');
    return { ...server, url: `${server.url}/chaos` };
  },
  query: mysqlOnce,
  open(url) {
    const pool = mysql.createPool(url);
    return { store: mysqlStore(pool) as Store<Queryable>, close: () => pool.end() };
  },
  dialect: (sql) => sql,
  // MySQL does not name the command. An OK that leaves a transaction is a commit's, or seldom a rollback's.
  commitSpotter() {
    let wasOpen = false;
    return (chunk) => {
      if (chunk.length !== 11 || chunk[MYSQL_OK.marker] !== 0) return false;
      const isOpen = ((chunk[MYSQL_OK.status] ?? 0) & MYSQL_OK.inTransaction) !== 0;
      const hasEnded = wasOpen && !isOpen;
      wasOpen = isOpen;
      return hasEnded;
    };
  },
};

export const DATABASES = { postgres, mysql: mysqlServer };
