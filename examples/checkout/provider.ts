import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface Payment {
  id: string;
  card: string;
  /** Negative for a refund. */
  cents: number;
}

export interface Provider {
  url: string;
  payments: readonly Payment[];
  close(): void;
}

/**
 * A payment provider on loopback, which remembers idempotency keys. It declines the card `declined`. It charges the
 * card `slow` like any other, but never answers the request that does so.
 */
export async function startProvider(): Promise<Provider> {
  const payments: Payment[] = [];
  const byKey = new Map<unknown, Payment>();
  const server = createServer(async (request, response) => {
    const { card, cents } = (await json(request)) as Omit<Payment, 'id'>;
    const key = request.headers['idempotency-key'];
    if (card === 'declined') return void response.writeHead(402).end();
    if (!byKey.has(key)) {
      const payment = { id: `pay_${payments.length + 1}`, card, cents };
      payments.push(payment);
      byKey.set(key, payment);
      if (card === 'slow') return;
    }
    response.end(JSON.stringify(byKey.get(key)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    payments,
    close: () => server.close().closeAllConnections(),
  };
}
