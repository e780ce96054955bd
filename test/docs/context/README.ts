import express from 'express';
import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import pg from 'pg';
import type { Order, Receipt } from './shared.js';

// The README's samples are run, so these are real.

export type { Order } from './shared.js';

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
export const once = createOnce({ name: 'billing', store: pgStore(pool), logger: false });

export const app = express().use(express.json(), (req, _res, next) => {
  req.user = { id: String(req.get('user')) };
  next();
});

export async function saveCharge(tx: pg.PoolClient, { cents }: { cents: number }): Promise<Receipt> {
  return (await tx.query('insert into charges (cents) values ($1) returning id', [cents])).rows[0];
}

/** Honours idempotency keys, and loses its first answer after it has charged. */
export const psp = {
  calls: 0,
  charged: new Map<string, Order>(),
  async charge(order: Order, { idempotencyKey }: { idempotencyKey: string; signal: AbortSignal }): Promise<Receipt> {
    psp.charged.set(idempotencyKey, order);
    if (++psp.calls === 1) throw new Error('The answer was lost');
    return { id: `receipt-${psp.charged.size}` };
  },
};
