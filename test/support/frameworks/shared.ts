import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';

// Each file here starts an application in its framework's own idiom:
//   start({ once, options, handle, isParserFirst, compression })   resolves with { url, close }
// Earlier middleware gives each response an X-Trace of its own. Every path and method goes to
//   handle(context, { path, body })   with the parsed JSON, if any
// which returns { status, headers } and one of { json, text, bytes, chunks, redirect }, or throws. An error handler
// answers an error that has `answerWith` with that status. `compression` is 'outer' or 'inner', seen from the guard.

let traces = 0;
export const newTrace = () => `${process.pid}-${++traces}`;

export const headerOf = (request, name) =>
  request.req?.header?.(name) ?? request.headers?.get?.(name) ?? request.headers?.[name];

export const streamOf = (chunks) => Readable.from(chunks, { objectMode: false });

export async function listen(listener) {
  const server = listener.listening === undefined ? createServer(listener) : listener;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => void server.close().closeAllConnections() };
}
