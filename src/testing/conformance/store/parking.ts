import { expect, test } from 'vitest';
import type { StoreHarness } from '../harness/harness.js';
import { type AnyMode, type Entry, type Lent, setUp } from '../support/application.js';
import { mailbox } from '../support/mailbox.js';
import { at, schemaOf } from '../support/values.js';
import { coded, events, eventually, range, signal } from '../support/waiting.js';

export function parkingSuite(harness: StoreHarness, mode: AnyMode): void {
  test('a repeat that was in hand at two deaths is not parked behind a failed message', async () => {
    const { define, replica, store, parked } = await setUp(harness, mode);
    const own = store();
    own.parking.sightings.record = async (_, seen) => new Map(seen.map((digest) => [digest, 2]));
    const [once, box] = [replica({ store: own }), mailbox()];
    const handle = ({ id }: Entry) => (id === 'fails' ? Promise.reject(new Error('bug')) : undefined);
    await once.consume(box, define({ orderBy: () => 'one lane', handle }, once), { retry: { attempts: 1 } });
    for (const id of ['done', 'fails']) await box.send({ id });
    for (const id of ['done', 'new']) await box.send({ id }, { redelivered: true });
    expect((await parked()).map(({ key, reason }) => `${key} ${reason}`)).toEqual(['fails failed', 'new interrupted']);
  });

  test('bad messages are parked at once with their reason and bytes, and hold nothing back', async () => {
    const { define, once, ledger, parked } = await setUp(harness, mode, { limits: { inputBytes: 2000 } });
    const input = schemaOf<Entry>((m) => typeof m?.amount === 'number');
    const box = mailbox();
    await once.consume(box, define({ input, orderBy: () => 'one lane' }));
    await box.send({ id: 'taken', amount: 1 });
    const bad: [reason: string, body: string | Buffer][] = [
      ['undecodable', '{"id":'],
      ['undecodable', ''],
      ['undecodable', Buffer.from('{"id":"caf\xe9","amount":1}', 'latin1')],
      ['invalid', '{"id":"a","amount":"ten"}'],
      ['invalid', 'null'],
      ['keyless', '{"amount":1}'],
      ['keyless', '{"amount":2}'],
      ['keyless', '{"id":"\\ud800","amount":1}'],
      ['conflict', '{"id":"taken","amount":2}'],
      ['oversized', JSON.stringify({ id: 'b', amount: 1, note: 'x'.repeat(2000) })],
      ['oversized', JSON.stringify({ id: 'k'.repeat(1025), amount: 1 })],
      ['oversized', `{"id":"c","amount":1,"deep":${'['.repeat(256)}${']'.repeat(256)}}`],
    ];
    const envelope = { id: 'nul \0 id', topic: 'orders', headers: { 'x-\0': '\ud800 😀' }, timestamp: new Date(1e12) };
    for (const [, body] of bad) await box.send(body, envelope);
    await box.send({ id: 'good', amount: 1 });

    expect(await ledger()).toEqual(['taken', 'good']);
    const found = await parked();
    expect(found.map(({ reason }) => reason)).toEqual(bad.map(([reason]) => reason));
    for (const [index, { id }] of found.entries()) {
      const { id: messageId, ...rest } = envelope;
      const shown = await once.admin.parked.show(id);
      expect(shown).toMatchObject({ ...rest, messageId, state: 'parked', error: { message: expect.any(String) } });
      expect(shown?.body).toEqual(Buffer.from(at(bad, index)[1]));
    }
  });

  test('a message that comes again is parked once; other messages never merge', async () => {
    const { define, once, parked } = await setUp(harness, mode);
    const box = mailbox();
    await once.consume(box, define());
    await Promise.all([box.send('{', { id: '1' }), box.send('{', { id: '1' }), box.send('{', { id: '2' })]);
    await box.send('{', { id: '1', redelivered: true });
    await box.send('{', { id: '1', headers: { tenant: 'other' } });
    expect((await parked()).map(({ messageId }) => messageId)).toEqual(['1', '2', '1']);
  });

  test('a message that was parked as invalid and now fails is retried', async () => {
    const { define, once, parked, ledger, book } = await setUp(harness, mode);
    let stage = 'invalid';
    const handle = async (m: Entry, { tx }: Lent): Promise<unknown> => {
      if (stage === 'works') return book(tx, m.id);
      stage = 'works';
      throw new Error('once');
    };
    const box = mailbox();
    await once.consume(box, define({ input: schemaOf<Entry>(() => stage !== 'invalid'), handle }), {
      retry: { minDelay: 1 },
    });
    await box.send({ id: 'a' });
    stage = 'fails';
    await box.send({ id: 'a' });
    await eventually(async () => expect([await ledger(), await parked()]).toEqual([['a'], []]));
  });

  test('lists are paged and filtered, and show one application’s messages only', async () => {
    const { define, once, replica } = await setUp(harness, mode);
    const bodies = [...range(5).map((n) => `{${n}`), '{}'];
    await (await once.consume(bodies, define(), { name: 'file' })).done;
    const { parked } = replica().admin;
    const first = await parked.list({ limit: 3, reason: 'undecodable' });
    const second = await parked.list({ limit: 3, reason: 'undecodable', consumer: 'file', after: first.next });
    expect([first.items.length, second.items.length, second.next]).toEqual([3, 2, undefined]);
    expect(new Set([...first.items, ...second.items].map(({ id }) => id)).size).toBe(5);
    expect((await parked.list({ consumer: "x' or '1' = '1" })).items).toEqual([]);

    const strangers = replica({ name: 'warehouse' }).admin.parked;
    expect((await strangers.list()).items).toEqual([]);
    expect(await strangers.show(at(first.items, 0).id)).toBeUndefined();
    await expect(strangers.discard(at(first.items, 0).id)).rejects.toMatchObject(coded('NOT_FOUND'));
    await expect(parked.retry('1 or 1=1')).rejects.toMatchObject(coded('INVALID_OPTION'));
  });

  test('a message cannot be discarded while it runs', async () => {
    const { define, once, parked, ledger, book, replica } = await setUp(harness, mode);
    const [decoding, carryOn] = [signal(), signal()];
    let isBroken = true;
    async function decode(body: Buffer): Promise<unknown> {
      if (isBroken) throw new Error('bug');
      decoding.fire();
      await carryOn;
      return JSON.parse(String(body));
    }
    const box = mailbox();
    await once.consume(box, define<Entry>({ handle: (m, { tx }) => book(tx, m.id) }), { decode });
    await box.send({ id: 'a' });
    const { id } = at(await parked(), 0);
    isBroken = false;
    await replica().admin.parked.retry(id);
    await decoding;
    await expect(once.admin.parked.discard(id)).rejects.toMatchObject(coded('BUSY'));
    carryOn.fire();
    await eventually(async () => expect([await ledger(), await parked()]).toEqual([['a'], []]));
  });

  test('a parked message is not run by another operation that has its consumer’s name', async () => {
    const { define, once, parked, ledger } = await setUp(harness, mode);
    const failing = define({ handle: () => Promise.reject(new Error('bug')) });
    await (await once.consume([{ body: { id: 'a' } }], failing, { name: 'same', retry: { attempts: 1 } })).done;
    await once.admin.parked.retry(at(await parked(), 0).id);
    const again = events('parked');
    await once.consume(mailbox(), define({}, once, 'refund'), { name: 'same' });
    expect(await again.reach(1)).toMatchObject([{ reason: 'unroutable', operation: 'book' }]);
    expect(await ledger()).toEqual([]);
  });
}
