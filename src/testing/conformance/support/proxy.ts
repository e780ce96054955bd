import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { invalidOption } from '../../../core/options.js';

/** Gets each chunk from the server, and returns what the client is to see. `cut` ends that connection. */
export type Filter = (chunk: Buffer, cut: () => void) => Buffer | undefined;

export interface TcpProxy {
  readonly url: string;
  cutAll(): void;
  /** `down` refuses connections; `silent` swallows everything. Open connections survive neither. */
  set(state: 'up' | 'down' | 'silent'): void;
  close(): void;
}

const int32 = (port: number): Buffer => Buffer.from([0, 0, port >> 8, port & 255]);

/** Kafka and Pulsar tell their clients where to connect, which must be here too. Both ports have five digits. */
function advertising(protocol: string, chunk: Buffer, from: number, to: number): Buffer {
  const spell = { 'kafka:': int32, 'pulsar:': (port: number) => Buffer.from(`:${port}`) }[protocol];
  if (!spell) return chunk;
  const address = (port: number): Buffer => Buffer.concat([Buffer.from('127.0.0.1'), spell(port)]);
  const [theirs, ours] = [address(from), address(to)];
  for (let at = chunk.indexOf(theirs); at >= 0; at = chunk.indexOf(theirs, at + 1)) ours.copy(chunk, at);
  return chunk;
}

/** A loopback TCP proxy that can fail the way networks do. */
export async function startProxy(
  targetUrl: string,
  newFilter: () => Filter = () => (chunk) => chunk,
): Promise<TcpProxy> {
  const url = new URL(targetUrl);
  if (!url.port) throw invalidOption('The url', 'one with a port', `${url.protocol}//${url.host}`);
  const [host, targetPort] = [url.hostname.replace(/^\[|\]$/g, ''), Number(url.port)];
  const sockets = new Set<Socket>();
  let state: 'up' | 'down' | 'silent' = 'up';

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'down') return void client.destroy();
    const upstream = connect({ port: targetPort, host, noDelay: true });
    const filter = newFilter();
    const ownPort = client.localPort as number;
    const cut = (): void => {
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
      const passed = state === 'up' && filter(advertising(url.protocol, chunk, targetPort, ownPort), cut);
      if (passed) client.write(passed);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.hostname = '127.0.0.1';
  url.port = String((server.address() as AddressInfo).port);

  const cutAll = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: url.href,
    cutAll,
    set(next) {
      if (next === 'down' || state === 'silent') cutAll();
      state = next;
    },
    close() {
      cutAll();
      server.close();
    },
  };
}
