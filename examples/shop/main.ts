import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { createOnce } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';
import { createShop } from './shop.js';

// A checkout page on SQLite. Run it with: npx tsx examples/shop/main.ts

const once = createOnce({ name: 'shop', store: sqliteStore(process.env.SQLITE_PATH ?? 'shop.db') });
const shop = await createShop(once, () => setTimeout(1500));
const server = shop.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`The shop is at http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
