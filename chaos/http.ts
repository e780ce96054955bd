import { once } from 'node:events';
import { Agent, type OutgoingHttpHeaders, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Answer {
  readonly status: number;
  readonly body: string;
}

const agent = new Agent({ keepAlive: true });

/** Not `fetch`, which would take as much of the processor as the services do. */
export function post(
  port: number,
  body: unknown,
  options: { headers?: OutgoingHttpHeaders; timeout: number },
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const headers = { 'content-type': 'application/json', ...options.headers };
    const sent = request({ ...options, host: '127.0.0.1', port, method: 'POST', headers, agent }, (response) => {
      text(response).then((received) => resolve({ status: response.statusCode ?? 0, body: received }), reject);
    });
    sent.on('timeout', () => sent.destroy(new Error('No answer came in time.')));
    sent.on('error', reject).end(JSON.stringify(body));
  });
}

export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
