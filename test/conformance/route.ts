import { expect, test } from 'vitest';
import * as framework from '../support/frameworks/node.js';
import { range } from '../support/waiting.js';
import { startApp } from '../support/web-app.js';

/** The protocol is tested on each framework. This shows that it holds on each store. */
export function routeSuite(harness) {
  test.each(['atomic', 'external'])(
    'an %s route runs once for a burst of copies, and keeps a refusal',
    async (mode) => {
      const respond = (_, { path }, number) => ({ status: path === '/refused' ? 402 : 201, json: { number } });
      const { send, effects } = await startApp(framework, mode, { harness, respond });
      const answers = await Promise.all(range(10).map(() => send({ key: 'k' })));
      expect(answers.map(({ status, text }) => `${status} ${text}`)).toEqual(Array(10).fill('201 {"number":1}'));
      for (const _ of range(2))
        expect(await send({ path: '/refused', key: 'other' })).toMatchObject({ status: 402, text: '{"number":2}' });
      expect(await effects()).toBe(mode === 'atomic' ? 1 : 2);
    },
  );
}
