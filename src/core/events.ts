import { type Channel, channel } from 'node:diagnostics_channel';
import type { Outcome } from './outcome.js';
import type { ParkReason } from './parking.js';

interface CallEvent {
  operation: string;
  key: readonly string[];
  /** From the call to its answer, queueing included. */
  durationMs: number;
}

interface MessageEvent {
  consumer: string;
  /** For `once.admin.parked`. */
  id: string;
  reason: ParkReason;
  operation: string | undefined;
  attempts: number;
  error: unknown;
}

interface RunEvent {
  operation: string;
  key: readonly string[];
  step: string | undefined;
  error: unknown;
}

/** The consumer or the relay that an event is about, by its name. */
export interface Party {
  consumer?: string;
  relay?: string;
}

interface EventFields {
  /** A call or a delivery has its outcome. */
  outcome: CallEvent & { status: Outcome<unknown>['status'] };
  /** A call or a delivery failed, and has no outcome yet. */
  failure: CallEvent & { error: unknown };
  /** A message is in the store, and will run again by itself. */
  deferred: MessageEvent & { retryInMs: number | undefined };
  /** A message is in the store, and needs an operator. */
  parked: MessageEvent;
  /** A call was made, or a key was met, whose outcome is unknown. If it is `held`, it needs an operator. */
  unknown: RunEvent & { held: boolean };
  /** A saga's step, an `undo` or a `record` failed, and will run again by itself. */
  stalled: RunEvent & { failures: number; retryInMs: number };
  /** A holder came back to find that its key had been taken over. */
  overtaken: Omit<RunEvent, 'error'>;
  /** A call went through, but its result could not be written down. It needs an operator. */
  orphaned: Omit<RunEvent, 'error'>;
  /** A sink did not take an outgoing message. `id` is for `once.admin.outbox`. */
  refused: { relay: string; id: string; topic: string; attempts: number; retryInMs: number; error: unknown };
  disconnected: Party & { from: 'store' | 'broker'; error: unknown };
  reconnected: Party & { to: 'store' | 'broker' };
  pruned: { records: number };
}

/** Each is published on the diagnostics channel `onceward:NAME`. */
export type Events = { [Name in keyof EventFields]: EventFields[Name] & { application: string } };

const named = (name: keyof Events): Channel => channel(`onceward:${name}`);

export const channels: Record<keyof Events, Channel> = {
  outcome: named('outcome'),
  failure: named('failure'),
  deferred: named('deferred'),
  parked: named('parked'),
  unknown: named('unknown'),
  stalled: named('stalled'),
  overtaken: named('overtaken'),
  orphaned: named('orphaned'),
  refused: named('refused'),
  disconnected: named('disconnected'),
  reconnected: named('reconnected'),
  pruned: named('pruned'),
};

export function publish<Name extends keyof Events>(name: Name, event: Events[Name]): void {
  channels[name].publish(event);
}

/** Listens to every application in this process. Returns a function that stops listening. */
export function subscribe<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void {
  const onMessage = (event: unknown): void => listener(event as Events[Name]);
  const events = named(name);
  events.subscribe(onMessage);
  return () => events.unsubscribe(onMessage);
}
