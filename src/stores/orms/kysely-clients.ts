import { CompiledQuery, type DatabaseConnection, type QueryExecutor } from 'kysely';
import { override, type Send } from '../drivers/lending.js';
import type { ClientPool } from '../drivers/pooled.js';
import { notInTransaction } from '../transactional/faults.js';

// Kysely keeps the client beneath each connection private. It shows by which one a statement arrives at.

const PROBE = '-- onceward';

const found = new WeakMap<DatabaseConnection, object>();

/** What a client answers a probe with. None reaches the server. */
function emptyAnswer(callback: unknown): unknown {
  if (typeof callback === 'function') return callback(null, []);
  return { rows: [], reader: true, all: () => [] };
}

/** `method` is the one that Kysely calls first, which it does before it awaits anything. */
export function clientOf<Client extends object>(
  connection: DatabaseConnection,
  candidates: () => Iterable<Client>,
  method: string,
): Client {
  if (!found.has(connection)) {
    const restores = Array.from(candidates(), (client) =>
      override(client, method, ((_, __, callback) => {
        found.set(connection, client);
        return emptyAnswer(callback);
      }) satisfies Send),
    );
    connection.executeQuery(CompiledQuery.raw(PROBE)).catch(() => {});
    for (const restore of restores) restore();
  }
  const client = found.get(connection);
  if (!client)
    throw notInTransaction(
      new Error('The pool that kyselyStore was given is not the one beneath this Kysely instance.'),
    );
  return client as Client;
}

export const remember = (connection: DatabaseConnection, client: object): unknown => found.set(connection, client);

/** Through Kysely, so that its hooks set each connection up as the application has asked. */
export function throughKysely<Client>(
  executor: QueryExecutor,
  find: (connection: DatabaseConnection) => Client,
  close: (client: Client) => void,
): ClientPool<Client>['acquire'] {
  return (take) =>
    new Promise((resolve, reject) => {
      const hold = async (connection: DatabaseConnection): Promise<void> => {
        const client = find(connection);
        await new Promise<void>((letGo) => {
          resolve(
            take(client, (discard) => {
              if (discard) close(client);
              letGo();
            }),
          );
        });
      };
      executor.provideConnection(hold).catch(reject);
    });
}
