import type { Client, PoolClient } from 'pg';

/** A prepared statement keeps its parameters' types when a column's type changes, so none is kept for long. */
const LIFETIME_MS = 1000;
const MOST_STATEMENTS = 32;

// One that returns rows would start to fail as soon as a migration changed their shape.
const WRITE = /^\s*(?:insert|update|delete)\b/i;
// So would one with a time such as 'now' in quotes go wrong, since that is read when the statement is prepared.
const UNFIT = /\breturning\b|'\s*(?:now|today|tomorrow|yesterday)/i;
/** After these the same text may mean other tables, whose columns may have other types. */
const CHANGES_NAMES =
  /search_path|set_config|\bset\s+(?:\w+\s+)?(?:schema|role|authorization)\b|\b(?:create|alter|drop)\s/i;

type Protocol = Client['connection'] & { parsedStatements: Record<string, string> };

/** Names the writes that handlers repeat on one connection, so that the server need not parse and plan each again. */
export class Statements {
  /** False while the application has the client. */
  isHeld = false;
  readonly #protocol: Protocol;
  readonly #names = new Map<string, string>();
  #expiresAt = 0;
  #isOff = false;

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
    // Whatever the application runs between our transactions may discard statements, or change what they mean.
    protocol.on('commandComplete', () => this.isHeld || this.forget());
    // From version 18 the server also tells of a search path that a function has changed.
    protocol.on('parameterStatus', ({ parameterName }: { parameterName: string }) => this.notice(parameterName));
  }

  /** For each statement of a handler. */
  notice(text: string): void {
    this.#isOff ||= !this.#names.has(text) && CHANGES_NAMES.test(text);
  }

  forget(): void {
    this.#names.clear();
  }

  /** Only while the connection is idle, and for a statement that is then sent at once. */
  nameFor(text: string, isOurs = false): string | undefined {
    if (this.#isOff) return undefined;
    const now = performance.now();
    if (now > this.#expiresAt) {
      this.forget();
      this.#expiresAt = now + LIFETIME_MS;
    }
    const known = this.#names.get(text);
    if (known || this.#names.size >= MOST_STATEMENTS) return known;
    if (!isOurs && (!WRITE.test(text) || UNFIT.test(text))) return undefined;
    const name = `onceward_${this.#names.size}`;
    // The name may have stood for another statement. Closing one that does not exist is no error.
    this.#protocol.close({ type: 'S', name }, false);
    delete this.#protocol.parsedStatements[name];
    this.#names.set(text, name);
    return name;
  }
}
