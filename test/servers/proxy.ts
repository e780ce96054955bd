import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Gets each chunk from the server, and returns what the client is to see. `cut` ends that connection. */
export type Filter = (chunk: Buffer, cut: () => void) => Buffer | undefined;

/** A loopback TCP proxy that can fail the way networks do. */
export async function startProxy(targetUrl: string, newFilter: () => Filter = () => (chunk) => chunk) {
  const url = new URL(targetUrl);
  const targetPort = Number(url.port);
  const sockets = new Set<Socket>();
  let state: 'up' | 'down' | 'silent' = 'up';

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'down') return void client.destroy();
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    const filter = newFilter();
    const cut = () => {
      client.destroy();
      upstream.destroy();
    };
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', cut).on('close', () => sockets.delete(socket));
    }
    client.on('close', () => upstream.end());
    upstream.on('close', () => client.end());
    client.on('data', (chunk) => state === 'up' && upstream.write(chunk));
    upstream.on('data', (chunk) => {
      const passed = state === 'up' && filter(chunk, cut);
      if (passed) client.write(passed);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);

  const cutAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: url.href,
    cutAll,
    /** `down` refuses connections; `silent` swallows everything. Open connections survive neither. */
    set(next: typeof state) {
      if (next === 'down' || state === 'silent') cutAll();
      state = next;
    },
    close() {
      cutAll();
      server.close();
    },
  };
}
