import { expect, test } from 'vitest';
import { newDatabase } from '../support/databases.js';
import { FIRST_RUN, runPayments, SECOND_RUN } from '../support/example.js';
import { server } from '../support/servers.js';

test('the payments example gives the same result on PostgreSQL and RabbitMQ', async () => {
  const env = { DATABASE_URL: await newDatabase(), AMQP_URL: server('rabbit').url };
  expect(await runPayments(env)).toMatch(FIRST_RUN);
  expect(await runPayments(env)).toMatch(SECOND_RUN);
});
