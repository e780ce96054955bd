import type { Key } from '../core/key.js';
import type { OutboxMessage, OutboxQuery } from '../core/outbox.js';
import type { ParkedMessage, ParkedQuery } from '../core/parking.js';
import type { Cleanup } from './cleanup.js';
import { diagnose, type Finding } from './doctor.js';
import { type Explanation, explain } from './explain.js';
import { type History, type Period, readHistory } from './history.js';
import type { AdminHost, WhileOpen } from './host.js';
import { forget } from './keys.js';
import { createMessageAdmin, type GapAdmin, type MessageAdmin } from './messages.js';
import { createRunAdmin, type RunAdmin, type UnknownAdmin } from './runs.js';
import { readStatus, type Status } from './status.js';

/** Needs only the store, not the operations' definitions. */
export interface Admin {
  /** What is flowing and what is stuck. */
  status(): Promise<Status>;
  /** The calls of each operation over time. Default: the last hour. */
  history(period?: Period): Promise<History>;
  /** One key's story. */
  explain(operation: string, key: Key): Promise<Explanation>;
  /** Deletes a key's record, so that its next copy runs again. What it did stays done. */
  forget(operation: string, key: Key): Promise<void>;
  /** Looks for what weakens the guarantee. Given a `status` that you have just read, it does not read another. */
  doctor(options?: { status?: Status | undefined }): Promise<Finding[]>;
  readonly parked: MessageAdmin<ParkedMessage, ParkedQuery>;
  readonly outbox: MessageAdmin<OutboxMessage, OutboxQuery>;
  readonly gaps: GapAdmin;
  readonly unknown: UnknownAdmin;
  readonly runs: RunAdmin;
  /** Forgets every expired record now, rather than at the next clean-up. */
  prune(options?: { onProgress?: ((records: number) => void) | undefined }): Promise<{ records: number }>;
}

export function createAdmin(host: AdminHost, cleanup: Cleanup, whileOpen: WhileOpen): Admin {
  const { application, store } = host;
  return {
    status: () => whileOpen(() => readStatus(store, application)),
    history: (period = 'hour') => whileOpen(() => readHistory(store.oversight, application, period)),
    explain: (operation, key) => whileOpen(() => explain(host, operation, key)),
    forget: (operation, key) => whileOpen(() => forget(host, operation, key)),
    doctor: ({ status } = {}) => whileOpen(() => diagnose(store, [status ?? application])),
    ...createMessageAdmin(host, whileOpen),
    ...createRunAdmin(host, whileOpen),
    prune: ({ onProgress } = {}) => whileOpen(async () => ({ records: await cleanup.prune(false, onProgress) })),
  };
}
