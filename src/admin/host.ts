import type { Limits } from '../core/limits.js';
import type { LeaseStore } from '../core/store.js';

export interface AdminHost {
  readonly application: string;
  readonly limits: Limits;
  readonly store: LeaseStore;
}

/** Refuses once the application is closed, and keeps it from closing meanwhile. */
export type WhileOpen = <T>(work: () => Promise<T>) => Promise<T>;
