import type { Client, PoolClient } from 'pg';

/** A prepared statement keeps its parameters' types when a column's type changes, so none is kept for long. */
const LIFETIME_MS = 1000;
const MOST_STATEMENTS = 32;

// One that returns rows would start to fail as soon as a migration changed their shape.
const WRITE = /^\s*(?:insert|update|delete)\b/i;
const RETURNING = /\breturning\b/i;

type Protocol = Client['connection'] & { parsedStatements: Record<string, string> };

/** Names the writes that handlers repeat on one connection, so that the server need not parse and plan each again. */
export class Statements {
  readonly #protocol: Protocol;
  readonly #names = new Map<string, string>();
  #expiresAt = 0;

  /**
   * Nothing behind a pooler, where the next transaction may get another server connection. A pooler shows itself
   * by announcing a process id that is not the server's.
   */
  static of(client: PoolClient, serverPid: number): Statements | undefined {
    const { processID, connection } = client as unknown as { processID: number; connection: Protocol };
    return processID === serverPid && connection.parsedStatements ? new Statements(connection) : undefined;
  }

  private constructor(protocol: Protocol) {
    this.#protocol = protocol;
    // For the connection's whole life: the application may run these while it has the client.
    protocol.on('commandComplete', ({ text }: { text: string }) => {
      if (text === 'DISCARD ALL' || text === 'DEALLOCATE ALL') this.forget();
    });
  }

  forget(): void {
    this.#names.clear();
  }

  /** Only while the connection is idle, and for a statement that is then sent at once. */
  nameFor(text: string, isOurs = false): string | undefined {
    const now = performance.now();
    if (now > this.#expiresAt) {
      this.forget();
      this.#expiresAt = now + LIFETIME_MS;
    }
    const known = this.#names.get(text);
    if (known || this.#names.size >= MOST_STATEMENTS) return known;
    if (!isOurs && (!WRITE.test(text) || RETURNING.test(text))) return undefined;
    const name = `onceward_${this.#names.size}`;
    // The name may have stood for another statement. Closing one that does not exist is no error.
    this.#protocol.close({ type: 'S', name }, false);
    delete this.#protocol.parsedStatements[name];
    this.#names.set(text, name);
    return name;
  }
}
