import type { Store } from 'onceward';
import type { Message } from '../workload.js';

/** The ledger through one driver or ORM. Hand-written code and onceward's handlers run the same statements. */
export interface Library<Tx> {
  store(): Store<Tx, never>;
  transaction(work: (tx: Tx) => Promise<void>): Promise<unknown>;
  /** The hand-written insert-if-absent. True if the id is new. */
  claim(tx: Tx, id: string): Promise<boolean>;
  bookOne(tx: Tx, message: Message): Promise<unknown>;
  bookMany(tx: Tx, messages: Message[]): Promise<unknown>;
  close(): Promise<unknown>;
}

export type OpenLibrary = <T>(url: string, use: <Tx>(library: Library<Tx>) => Promise<T>) => Promise<T>;

export const ON_POSTGRES = ['postgres', 'prisma', 'drizzle', 'kysely', 'knex', 'typeorm'] as const;

export type LibraryName = (typeof ON_POSTGRES)[number] | 'mysql2' | 'mongodb';

export async function loadLibrary(name: LibraryName): Promise<OpenLibrary> {
  if (name === 'mysql2') return (await import('./mysql.js')).open;
  if (name === 'mongodb') return (await import('./mongodb.js')).open;
  return (await import('./postgres.js')).LIBRARIES[name];
}
