import { describe, expect, test } from 'vitest';
import { readFixture, VERSIONS } from './fixtures.js';
import { BROKERS, MESSAGES } from './wire.js';

for (const version of VERSIONS) {
  const lines = readFixture(version, 'wire.jsonl').trim().split('\n');

  describe.each(lines.map((line) => JSON.parse(line)))(
    `${version}: $broker, $name`,
    ({ broker, name, wire, envelope }) => {
      const message = MESSAGES[name];

      // The whole envelope counts: a parked message's digest covers it, and `key` may use any of it.
      test('is read as it was', async () => {
        const delivery = await BROKERS[broker].read(wire);
        expect(delivery.envelope).toEqual({ ...envelope, timestamp: new Date(envelope.timestamp) });
        expect(delivery.envelope).toMatchObject({ id: message.id, topic: message.topic, headers: message.headers });
        expect(delivery.body).toEqual(message.body);
      });

      if (version === VERSIONS.at(-1))
        test('is written as it was', async () => expect(await BROKERS[broker].write(message)).toEqual(wire));
    },
  );
}
