import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once as nextEvent } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { codeOf, OncewardError } from '../core/errors.js';
import { dashboard } from './index.js';
import type { Application } from './serve.js';

const LOOPBACK = '127.0.0.1';

/** The token is the path, since a cookie would also go to every other port on loopback. Resolves with the address. */
export async function serveDashboard(once: Application, port: number): Promise<string> {
  const token = randomBytes(24).toString('base64url');
  const digestOf = (text: string): Buffer => hash('sha256', text, 'buffer');
  const server = createServer(
    dashboard(once, {
      authorize: ({ url = '' }) => timingSafeEqual(digestOf(url.split(/[/?]/)[1] ?? ''), digestOf(token)),
    }),
  );
  await nextEvent(server.listen(port, LOOPBACK), 'listening').catch((error: unknown) => {
    if (codeOf(error) !== 'EADDRINUSE') throw error;
    throw new OncewardError('INVALID_OPTION', `Port ${port} is taken. Give another with --port.`, error);
  });
  return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/${token}/`;
}
