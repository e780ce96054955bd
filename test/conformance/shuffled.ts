import { describe, test } from 'vitest';
import { PLACES, setUpThings } from '../../dist/testing/conformance/support/things.js';
import { fc } from '../support/arbitraries.js';
import { mailbox } from '../support/mailbox.js';
import { range } from '../support/waiting.js';

/** The property test of guards, which needs fast-check. */
export function shuffledSuite(harness, mode) {
  describe.each(PLACES)('with the position in %s', (where) => {
    test('1,000 entities’ events, shuffled, repeated and delayed, end as if they had come in order', async () => {
      const { inSequence, replica, settlesTo } = await setUpThings(harness, mode, where);
      const plans = fc.sample(
        fc.array(fc.tuple(fc.nat(3000), fc.option(fc.nat(3000))), { minLength: 1, maxLength: 5 }),
        1000,
      );
      const timed = plans.flatMap((plan, id) =>
        plan.flatMap((times, n) => times.flatMap((at) => (at === null ? [] : { at, body: { id, rev: n + 1 } }))),
      );
      timed.sort((a, b) => a.at - b.at);
      // Two replicas, so that a message can be parked by one while the other commits its predecessor.
      for (const half of range(2)) {
        const once = replica({ wait: '60s' });
        const box = mailbox();
        await once.consume(box, inSequence({}, once));
        for (const [index, { body }] of timed.entries()) if (index % 2 === half) box.send(body);
      }
      await settlesTo(...plans.map((plan) => plan.map((_, n) => n + 1).join(' ')));
    });
  });
}
