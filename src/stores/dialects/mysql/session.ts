import type { Queryable } from '../../sql/connection.js';

/** What MySQL sets for a session only, where others set it for a transaction. */
export interface Settings {
  readonly lockWaitSeconds: number;
  /** After this long without a statement the server hangs up, which frees the locks of a process that has frozen. */
  readonly idleSeconds?: number;
}

export interface MysqlDb extends Queryable {
  /** Resolves with the rows that a write has affected, and whether the server says that a transaction is open. */
  run(sql: string): Promise<{ affectedRows: number; isInTransaction: boolean }>;
  /** Begins an XA transaction, which no statement can end unless it knows its id. */
  beginSealed(): Promise<void>;
  /** A statement that begins a transaction has been sent, or the next one will. */
  inTransaction: boolean;
  /** The settings that the session has now. The connection restores the application's before it goes back. */
  settings: Settings | undefined;
  /** The SQL for each name that was given to GET_LOCK. The connection frees them with its transaction. */
  readonly namedLocks: string[];
}

/** Without the `+ 0`, MariaDB would save autocommit as 'ON', which is restored as 0. */
const saving = (variable: string, value: number): string =>
  `@onceward_${variable} = coalesce(@onceward_${variable}, @@session.${variable} + 0), session ${variable} = ${value}`;

const restoring = (variable: string): string =>
  `session ${variable} = cast(@onceward_${variable} as unsigned), @onceward_${variable} = null`;

function variablesOf({ lockWaitSeconds, idleSeconds }: Settings): [name: string, value: number][] {
  const own: [string, number][] = idleSeconds
    ? [
        ['wait_timeout', idleSeconds],
        ['autocommit', 0],
      ]
    : [];
  return [['innodb_lock_wait_timeout', lockWaitSeconds], ...own];
}

/** On a connection of ours, autocommit is off too: that saves each BEGIN, and no statement can commit by itself. */
export async function apply(db: MysqlDb, settings: Settings): Promise<void> {
  if (db.settings?.lockWaitSeconds === settings.lockWaitSeconds && db.settings.idleSeconds === settings.idleSeconds)
    return;
  db.settings = settings;
  const assignments = variablesOf(settings).map(([name, value]) => saving(name, value));
  await db.run(`set ${assignments.join(', ')}`);
}

/** Turning autocommit on commits, so on a connection of ours no transaction may be open. */
export async function restore(db: MysqlDb): Promise<void> {
  const { settings } = db;
  db.settings = undefined;
  if (!settings) return;
  const assignments = variablesOf(settings).map(([name]) => restoring(name));
  await db.run(`set ${assignments.join(', ')}`);
}

export const toSeconds = (ms: number): number => Math.max(1, Math.ceil(ms / 1000));

/** Takes the SQL for each name. Returns false unless it got them all. */
export async function getLocks(db: MysqlDb, names: readonly string[], waitSeconds: number): Promise<boolean> {
  db.namedLocks.push(...names);
  const [row] = await db.query(
    `select ${names.map((name) => `get_lock(${name}, ${waitSeconds})`).join(' and ')} as locked`,
  );
  return Number(row?.locked) === 1;
}
