import { integer, pgTable, text } from 'drizzle-orm/pg-core';
import type { Once, Operation } from 'onceward';
import type { PrismaTransaction } from 'onceward/prisma';
import type { DataSource } from 'typeorm';
import type { PrismaClient } from '../generated/prisma/client.js';
import type { Order } from './shared.js';

export { createOnce } from 'onceward';
export { type Order, order, pool, url } from './shared.js';

export declare const prisma: PrismaClient;
export declare const once: Once<PrismaTransaction<PrismaClient>>;
export declare const debit: Operation<Order, undefined, PrismaTransaction<PrismaClient>>;

export const accounts = pgTable('accounts', { id: text().primaryKey(), cents: integer().notNull() });
export const schema = { accounts };

export type Database = { accounts: { id: string; cents: number } };

export declare const dataSource: DataSource;
export declare class Account {
  id: string;
  cents: number;
}
