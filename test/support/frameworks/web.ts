import { Readable } from 'node:stream';
import { createAdaptorServer } from '@hono/node-server';
import { idempotentHandler } from 'onceward/http';
import { listen, newTrace, streamOf } from './shared.js';

export const capabilities = { errorHandler: false, parserFirst: false, compression: [] };

/** With Node's own Request and Response, as in Next.js. */
export function start({ once, options, handle }) {
  const guarded = idempotentHandler(once, options, async (request, context) => {
    const body = request.headers.get('content-type')?.includes('json') ? await request.json() : undefined;
    const {
      status = 200,
      headers = {},
      json,
      text,
      bytes,
      chunks,
      redirect,
    } = await handle(context, { path: new URL(request.url).pathname, body });
    const pairs = Object.entries(headers).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
    if (redirect) return new Response(null, { status: 303, headers: { Location: redirect } });
    if (json) return Response.json(json, { status, headers: pairs });
    return new Response(chunks ? Readable.toWeb(streamOf(chunks)) : (text ?? bytes), { status, headers: pairs });
  });
  async function fetch(request) {
    const response = await guarded(request).catch(() => new Response('oops', { status: 500 }));
    response.headers.set('X-Trace', newTrace());
    return response;
  }
  return listen(createAdaptorServer({ fetch, overrideGlobalObjects: false }));
}
