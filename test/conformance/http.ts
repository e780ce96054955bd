import { describe } from 'vitest';
import { answersSuite } from './http-answers.js';
import { failuresSuite } from './http-failures.js';
import { processesSuite } from './http-processes.js';
import { requestsSuite } from './http-requests.js';

/** What every framework must do. test/support/frameworks/shared.ts describes how one is started. */
export async function httpConformance(name) {
  const framework = await import(`../support/frameworks/${name}.ts`);
  describe.each(['atomic', 'external'])('%s', (mode) => {
    describe('requests', () => requestsSuite(framework, mode));
    describe('answers', () => answersSuite(framework, mode));
    describe('failures', () => failuresSuite(framework, mode));
    describe('processes', () => processesSuite(name, framework, mode));
  });
}
