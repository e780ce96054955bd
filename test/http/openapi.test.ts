import { Validator } from '@seriousme/openapi-schema-validator';
import { openApiFragment } from 'onceward/http';
import { expect, test } from 'vitest';
import * as node from '../support/frameworks/node.js';
import { startApp } from '../support/web-app.js';

test('merged into a document, the fragment is valid OpenAPI 3.1', async () => {
  const { components, parameters, responses, headers } = openApiFragment();
  const post = { parameters, responses: { ...responses, 201: { description: 'Charged', headers } } };
  const document = {
    openapi: '3.1.0',
    info: { title: 'Shop', version: '1' },
    paths: { '/charges': { post } },
    components,
  };
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  expect(Object.keys(responses)).toEqual(['400', '409', '413', '422', '500', '503']);
});

test.each([
  [undefined, 'at least 30 days'],
  ['36h', 'at least 129600 seconds'],
  ['forever', 'for good'],
])('it states a retention of %s', (keep, words) => {
  const { IdempotencyKey } = openApiFragment({ keep, required: false }).components.parameters;
  expect(IdempotencyKey).toMatchObject({ required: false, description: expect.stringContaining(words) });
});

test('a real problem has the fields and a type that it describes', async () => {
  const { send } = await startApp(node, 'atomic');
  const problem = JSON.parse((await send({ key: null })).text);
  const { schemas, responses } = openApiFragment().components;
  expect(Object.keys(problem)).toEqual(schemas.IdempotencyProblem.required);
  expect(responses[`Idempotency${problem.status}`].description).toContain(problem.type);
});
