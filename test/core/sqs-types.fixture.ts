import { createOnce } from 'onceward';
import { pgStore } from 'onceward/pg';
import { redisStore } from 'onceward/redis';
import { sqsHandler } from 'onceward/sqs';
import type { Pool } from 'pg';

// Compiled by types.test.ts, never run.

declare const pool: Pool;
declare const redis: Parameters<typeof redisStore>[0];
const key = (message: { id: string }) => message.id;

const once = createOnce({ name: 'types', store: pgStore(pool) });
const debit = once.atomic('debit', { key, handle() {} });
sqsHandler(once, debit);
sqsHandler<{ kind: string }>(once, ({ kind }) => (kind === 'debit' ? debit : undefined));
// @ts-expect-error Lambda decides how many arrive
sqsHandler(once, debit, { prefetch: 1 });

const onRedis = createOnce({ name: 'types', store: redisStore(redis) });
sqsHandler(onRedis, onRedis.external('mail', { key, call() {}, whenUnknown: 'hold' }));
