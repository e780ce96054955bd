import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import pg from 'pg';

export interface DelayProxy {
  port: number;
  /** The mean time of `select 1` through it, with nothing else running. */
  roundTripMs: number;
  close(): void;
}

/** Holds whatever a client sends for a timer of 1 ms. */
export async function startDelayProxy(serverUrl: string): Promise<DelayProxy> {
  const url = new URL(serverUrl);
  const target = { host: '127.0.0.1', port: Number(url.port), noDelay: true };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect(target);
    client.on('data', (chunk) => setTimeout(() => upstream.write(chunk), 1));
    client.on('error', () => {}).on('close', () => setTimeout(() => upstream.destroy(), 1));
    upstream.on('error', () => client.destroy()).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  url.port = String(port);
  const probe = new pg.Client(url.href);
  await probe.connect();
  const startedAt = performance.now();
  for (let trip = 0; trip < 200; trip++) await probe.query('select 1');
  const roundTripMs = (performance.now() - startedAt) / 200;
  await probe.end();
  return { port, roundTripMs, close: () => void server.close() };
}
