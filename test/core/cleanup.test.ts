import { expect, test } from 'vitest';
import { restMs } from '../../src/admin/cleanup.js';

test('clean-up rests long when records expire slowly, and not at all when it would fall behind', () => {
  expect([restMs(5, 60_000), restMs(5, 50), restMs(5, 8)]).toEqual([60, 20, 0]);
});
