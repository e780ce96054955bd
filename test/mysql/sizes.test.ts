import { describe, expect, test } from 'vitest';
import { setUp, storeHarness } from '../support/databases.js';
import { mailbox } from '../support/mailbox.js';
import { coded, eventually } from '../support/waiting.js';

const MIB = 1024 * 1024;
const limits = { inputBytes: 128 * MIB, valueBytes: 128 * MIB };

describe.each(['mysql', 'mariadb'])('on %s', (engine) => {
  async function start(options = {}) {
    const context = await setUp(storeHarness(engine, 'mysql2'), 'single', { limits, ...options });
    const [{ packet }] = await context.outside('select @@max_allowed_packet as packet');
    // Base64 makes this many bytes fill a packet.
    return { ...context, tooMany: (Number(packet) * 3) / 4 };
  }
  const refusal = { ...coded('LIMIT_EXCEEDED'), message: expect.stringContaining('max_allowed_packet') };

  test('a call whose input no packet can hold is refused before it is made, and its neighbour is made', async () => {
    const { once, tooMany } = await start();
    const made = [];
    const call = ({ id }) => void made.push(id);
    const op = once.external('charge', { key: (m) => m.id, call, whenUnknown: 'hold', record() {} });
    const [huge, small] = await Promise.allSettled([
      op({ id: 'huge', note: 'x'.repeat(tooMany) }),
      op({ id: 'small' }),
    ]);
    expect(huge.reason).toMatchObject(refusal);
    expect([small.status, made]).toEqual(['fulfilled', ['small']]);
  });

  test('a message that no packet can hold stays unacknowledged, and one just below that is parked', async () => {
    const logged = [];
    const logger = { info() {}, warn() {}, error: ({ error }) => logged.push(error.message) };
    const { once, define, parked, tooMany } = await start({ logger, limits: {} });
    const box = mailbox();
    await once.consume(box, define());
    box.send(Buffer.alloc(tooMany));
    await Promise.all([box.send(Buffer.alloc(tooMany - MIB / 8)), box.send('{')]);
    await eventually(() => expect(logged).toContainEqual(refusal.message));
    const sizes = (await parked()).map(({ bytes }) => bytes);
    expect([sizes, box.acked.length]).toEqual([[tooMany - MIB / 8, 1], 2]);
  });
});
