import { DBOS } from '@dbos-inc/dbos-sdk';
import { DrizzleDataSource } from '@dbos-inc/drizzle-datasource';
import pg from 'pg';
import { type ContenderFactory, POOL_SIZE } from '../contender.js';
import { bookOne } from '../handlers.js';
import type { Message } from '../workload.js';

/** A workflow per message id, with one transaction. Its system tables get a second pool; tracing and logs are off. */
export const start: ContenderFactory = async ({ database }) => {
  const pool = new pg.Pool({ connectionString: database, max: POOL_SIZE });
  const dataSource = new DrizzleDataSource('bench', pool);
  const book = dataSource.registerTransaction(
    async (message: Message): Promise<void> => {
      // The transaction's own client, so that Drizzle's query builder is not held against DBOS.
      const { session } = dataSource.client as unknown as { session: { client: pg.PoolClient } };
      await bookOne(session.client, message);
    },
    { name: 'book', isolationLevel: 'read committed' },
  );
  const debit = DBOS.registerWorkflow((message: Message) => book(message), { name: 'debit' });
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: database,
    systemDatabasePoolSize: POOL_SIZE,
    runAdminServer: false,
    enableOTLP: false,
    logLevel: 'error',
  });
  await DBOS.launch();

  // DBOS has a copy poll once a second for a workflow that is still running. Here it just waits for that run.
  const running = new Map<string, Promise<void>>();
  return {
    call(message) {
      const run =
        running.get(message.id) ??
        DBOS.withNextWorkflowID(message.id, () => debit(message)).finally(() => running.delete(message.id));
      running.set(message.id, run);
      return run;
    },
    close: () => DBOS.shutdown().then(() => pool.end()),
  };
};
