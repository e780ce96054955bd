import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Database } from 'better-sqlite3';
import express, { type Express, type Request } from 'express';
import type { Once } from 'onceward';
import { idempotency } from 'onceward/express';

const CENTS = new Map([['lamp', 4000]]);

/** Stands in for a login. */
const shopperOf = (request: Request): string | undefined => request.get('cookie')?.match(/\bshopper=([\w-]+)/)?.[1];

/** `work` runs in the middle of each payment, and gives the time to press Pay again or reload. */
export async function createShop(once: Once<Database>, work: () => Promise<unknown>): Promise<Express> {
  await once.migrate();
  await once.transaction((tx) =>
    tx.exec(
      'create table if not exists charges (id integer primary key, shopper text not null, cents integer not null)',
    ),
  );

  const app = express();
  app.get('/', (request, response, next) => {
    if (!shopperOf(request)) response.cookie('shopper', randomUUID(), { httpOnly: true, sameSite: 'strict' });
    next();
  });
  app.use(express.static(fileURLToPath(new URL('public', import.meta.url))));
  app.get('/onceward-fetch.js', (_, response) => {
    response.sendFile(createRequire(import.meta.url).resolve('onceward/fetch'), { dotfiles: 'allow' });
  });

  app.post(
    '/charges',
    express.json(),
    idempotency(once, { effects: 'atomic', caller: shopperOf }),
    async (request, response) => {
      const cents = CENTS.get(request.body?.item);
      if (!cents) return void response.status(400).json({ title: 'There is no such item' });
      const tx: Database = request.idempotency.tx;
      const charge = tx
        .prepare('insert into charges (shopper, cents) values (?, ?) returning id, cents')
        .get(shopperOf(request), cents);
      await work();
      response.status(201).json(charge);
    },
  );

  app.get('/charges', async (request, response) => {
    const sql = 'select id, cents from charges where shopper = ? order by id';
    response.json(await once.transaction((tx) => tx.prepare(sql).all(shopperOf(request) ?? null)));
  });
  return app;
}
