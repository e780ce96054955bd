import type { IncomingMessage, ServerResponse } from 'node:http';
import type { MaybePromise } from '../core/in-order.js';
import { invalidOption, requireFunction } from '../core/options.js';
import { type Application, serve } from './serve.js';

export interface DashboardOptions<Request> {
  /**
   * Asked for every request, and only `true` lets it in. The dashboard shows payloads, and can discard them.
   * `action` is missing for a page, and otherwise names what is to be done, such as `parked-retry`.
   */
  authorize: (request: Request, asked: { action: string | undefined }) => MaybePromise<boolean>;
}

function check(once: Application, options: DashboardOptions<never>): void {
  if (!once?.admin) throw invalidOption('The first argument', 'what createOnce() returned', once);
  requireFunction("The dashboard's authorize", options?.authorize);
}

/** A listener for `node:http`, and for Express under any path. What `authorize` throws goes to `next`, or is a 500. */
export function dashboard<Request extends IncomingMessage = IncomingMessage>(
  once: Application,
  options: DashboardOptions<Request>,
): (request: Request, response: ServerResponse, next?: (error: unknown) => void) => Promise<void> {
  check(once, options);
  return async (request, response, next) => {
    try {
      const { status, headers, body } = await serve(once, {
        method: request.method ?? '',
        url: request.url ?? '',
        header: (name) => request.headers[name]?.toString(),
        authorize: (action) => options.authorize(request, { action }),
      });
      response.writeHead(status, headers).end(body);
    } catch (error) {
      if (next) return next(error);
      console.error(error);
      response.writeHead(500).end();
    }
  };
}

/** The same from `Request` to `Response`, for Hono and the like. */
export function webDashboard(
  once: Application,
  options: DashboardOptions<Request>,
): (request: Request) => Promise<Response> {
  check(once, options);
  return async (request) => {
    const { body, ...head } = await serve(once, {
      method: request.method,
      url: request.url,
      header: (name) => request.headers.get(name) ?? (name === 'host' ? new URL(request.url).host : undefined),
      authorize: (action) => options.authorize(request, { action }),
    });
    return new Response(body, head);
  };
}
