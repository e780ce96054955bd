import { deepStrictEqual, equal } from 'node:assert/strict';
import { countdown } from '../../countdown.js';
import { type Case, type Cases, drain, each, times } from '../case.js';

const KEYS = 10;

const SHAPES: Record<string, [unit: string, usual: number, make: (size: number) => unknown, isJson: boolean]> = {
  wide: ['field', 2000, (size) => Object.fromEntries(times(size, (n) => [`f${(n * 7919) % size}`, n])), true],
  deep: ['level', 25, (size) => times(size, Number).reduce<unknown>((inner) => ({ inner }), 0), true],
  array: ['item', 5000, (size) => times(size, (n) => n + 0.5), true],
  unicode: ['word', 20_000, (size) => 'é漢😀"\n'.repeat(size), true],
  bigints: ['row', 1000, (size) => times(size, (n) => ({ id: 2n ** 60n + BigInt(n), note: `note ${n}` })), true],
  map: ['entry', 1000, (size) => new Map(times(size, (n) => [`k${n}`, new Set([n, -1])])), false],
  bytes: ['KiB', 250, (size) => Buffer.alloc(size * 1024, 7), false],
};

const input = (unit: string, usual: number, make: (size: number) => unknown): Case =>
  each(unit, usual, 'nothing', async ({ once, size, timed }) => {
    const given = make(size);
    let got: unknown;
    const take = once.atomic('take', {
      handle(copy: unknown) {
        got = copy;
      },
    });
    await timed(async () => {
      for (let key = 0; key < KEYS; key++) await take(given, { key });
    });
    deepStrictEqual(got, given);
  });

const value = (unit: string, usual: number, make: (size: number) => unknown, needs: Case['needs']): Case =>
  each(unit, usual, needs, async ({ once, size, timed }) => {
    const made = make(size);
    const give = once.external('give', { whenUnknown: 'hold', call: (_: number) => made });
    const last = await timed(async () => {
      for (let key = 0; key < KEYS; key++) await give(0, { key });
      for (let key = 1; key < KEYS; key++) await give(0, { key });
      return give.attempt(0, { key: 0 });
    });
    deepStrictEqual(last.status === 'replayed' && last.value, made);
  });

/** Published, relayed and consumed. */
const message = (unit: string, usual: number, make: (size: number) => unknown, needs: Case['needs']): Case =>
  each(unit, usual, needs, async ({ once, size, timed }) => {
    const data = make(size);
    const [bodies, got]: [Buffer[], unknown[]] = [[], []];
    const take = once.atomic('take', {
      key: (sent: { key: number; data: unknown }) => sent.key,
      handle: (sent) => void got.push(sent.data),
    });
    const { tick, reached } = countdown(KEYS);
    await timed(async () => {
      for (let key = 0; key < KEYS; key++) await once.publish('topic', { key, data }, { key });
      await once.relay(({ body }) => bodies.push(body) && tick());
      await reached;
      await drain(once, take, bodies);
    });
    equal(got.length, KEYS);
    deepStrictEqual(got[0], data);
  });

export const shapes: Cases = {};
for (const [name, [unit, usual, make, isJson]] of Object.entries(SHAPES)) {
  shapes[`input-${name}`] = input(unit, usual, make);
  shapes[`value-${name}`] = value(unit, usual, make, name === 'bytes' ? 'leases' : 'nothing');
  if (isJson) shapes[`message-${name}`] = message(unit, usual, make, name === 'unicode' ? 'transactions' : 'nothing');
}
