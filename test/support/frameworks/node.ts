import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import compress from 'compression';
import { idempotency } from 'onceward/http';
import { listen, newTrace, streamOf } from './shared.js';

export const capabilities = { errorHandler: false, parserFirst: false, compression: ['outer', 'inner'] };

export function start({ once, options, handle, compression }) {
  const compressing = compress({ threshold: 0 });
  const guarded = idempotency(once, { ...options, onError() {} }, async (request, response, context) => {
    if (compression === 'inner') compressing(request, response, () => {});
    const raw = await buffer(request);
    const body = request.headers['content-type']?.includes('json') ? JSON.parse(raw) : undefined;
    const {
      status = 200,
      headers = {},
      json,
      text,
      bytes,
      chunks,
      redirect,
    } = await handle(context, { path: request.url, body, raw });
    const type = (value) => ({ 'Content-Type': value, ...headers });
    if (redirect) response.writeHead(303, ['Location', redirect]).end();
    else if (json) response.writeHead(status, type('application/json')).end(JSON.stringify(json));
    else if (chunks) await pipeline(streamOf(chunks), response.writeHead(status, type('text/plain')));
    else response.writeHead(status, text ? type('text/plain') : headers).end(text ?? bytes);
  });
  return listen((request, response) => {
    response.setHeader('X-Trace', newTrace());
    if (compression === 'outer') compressing(request, response, () => {});
    return guarded(request, response);
  });
}
