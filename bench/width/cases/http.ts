import { deepStrictEqual, equal } from 'node:assert/strict';
import { once as event } from 'node:events';
import type { AddressInfo } from 'node:net';
import { idempotentFetch } from 'onceward/fetch';
import { FRAMEWORKS, type Framework } from '../../http/frameworks.js';
import { type Case, type Cases, each, inTurns, times } from '../case.js';

type Load = (size: number) => { requests: number; rows: number; answerRows: number; headers: number };

const LOADS: Record<string, [unit: string, usual: number, load: Load]> = {
  requests: ['request', 50, (requests) => ({ requests, rows: 1, answerRows: 1, headers: 0 })],
  // Ten times this is just within NestJS's own limit on a body.
  body: ['row', 400, (rows) => ({ requests: 10, rows, answerRows: 1, headers: 0 })],
  response: ['row', 4000, (answerRows) => ({ requests: 10, rows: 1, answerRows, headers: 0 })],
  headers: ['header', 50, (headers) => ({ requests: 50, rows: 1, answerRows: 1, headers })],
};
const rowsOf = (count: number): object[] => times(count, (n) => ({ n, a: 'é' }));

/** Each request is sent by `idempotentFetch`, and then again for its replay. */
const route = (framework: Framework, unit: string, usual: number, load: Load): Case =>
  each(unit, usual, 'nothing', async ({ once, size, timed }) => {
    const { requests, rows, answerRows, headers: headerCount } = load(size);
    const answer = rowsOf(answerRows);
    let runs = 0;
    const server = await FRAMEWORKS[framework]({
      guard: { once, options: { effects: 'atomic', caller: () => 'bench' } },
      handle: async () => ++runs && answer,
    });
    await event(server.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/charges`;
    const headers = {
      'content-type': 'application/json',
      ...Object.fromEntries(times(headerCount, (n) => [`x-${n}`, 'v'])),
    };
    const body = JSON.stringify(rowsOf(rows));
    const answers = new Set<string>();
    const send = async (n: number): Promise<unknown> =>
      answers.add(await (await idempotentFetch(url, { method: 'POST', headers, body, key: `key-${n}` })).text());
    await timed(() => inTurns(requests, (n) => send(n).then(() => send(n))));
    server.close().closeAllConnections();
    deepStrictEqual([...answers], [JSON.stringify(answer)]);
    equal(runs, requests);
  });

export const http: Cases = {};
for (const [name, [unit, usual, load]] of Object.entries(LOADS)) {
  for (const framework of Object.keys(FRAMEWORKS) as Framework[])
    http[`http-${name}-${framework}`] = route(framework, unit, usual, load);
}
