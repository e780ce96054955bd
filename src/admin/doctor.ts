import ms from 'ms';
import { hasCode } from '../core/errors.js';
import type { Weakness } from '../core/oversight.js';
import type { LeaseStore } from '../core/store.js';
import { TOLERATED_LAG_MS } from './run-catalog.js';
import { isUnrelayed, readStatus, type Status, unsent } from './status.js';
import { amount } from './words.js';

export interface Finding {
  check: 'schema' | 'durability' | 'relay' | 'cleanup' | 'gaps' | 'parked' | 'unknown' | 'progress';
  level: Weakness['level'] | 'ok';
  message: string;
  /** Missing if it concerns the whole store. */
  application?: string;
}

/** Clean-up runs each minute, and rests between its batches. */
const CLEANUP_GRACE_MS = 3600 * 1000;
const GAP_GRACE_MS = 10 * 60 * 1000;

const long = (durationMs: number): string => ms(durationMs, { long: true });
const warning = (message: string): Weakness[] => [{ level: 'warning', message }];

/** An application is given by its name, or by its status if that has been read already. */
export async function diagnose(store: LeaseStore, applications: readonly (string | Status)[]): Promise<Finding[]> {
  try {
    await store.schema.check();
  } catch (error) {
    if (hasCode(error, 'SCHEMA_MISSING', 'SCHEMA_TOO_NEW'))
      return [{ check: 'schema', level: 'problem', message: error.message }];
    if (!hasCode(error, 'NOT_DURABLE')) throw error;
  }
  const findings = [
    ...report('schema', [], 'It is current.'),
    ...report('durability', await store.oversight.weakSettings(), 'The server is set to keep what it confirms.'),
    ...report('cleanup', await cleanupTrouble(store), 'It keeps up.'),
  ];
  for (const given of applications) {
    const status = typeof given === 'string' ? await readStatus(store, given) : given;
    findings.push(...inStatus(status).map((finding) => ({ ...finding, application: status.application })));
  }
  return findings;
}

function report(check: Finding['check'], weaknesses: Weakness[], whenSound: string): Finding[] {
  return weaknesses.length > 0
    ? weaknesses.map((weakness) => ({ check, ...weakness }))
    : [{ check, level: 'ok', message: whenSound }];
}

function inStatus(status: Status): Finding[] {
  const { parked, runs, outbox } = status;
  const stuck = `${amount(parked.parked, 'message')} will not run until retried or discarded.`;
  const doubts = `${amount(runs.unknown, 'call')} may or may not have happened. Ask the other system, and resolve each.`;
  return [
    ...(outbox ? report('relay', relayTrouble(outbox), 'No outgoing message is overdue.') : []),
    ...report('gaps', gapTrouble(status), `No message has waited ${long(GAP_GRACE_MS)} for an earlier one.`),
    ...report('parked', parked.parked > 0 ? warning(stuck) : [], 'No message needs an operator.'),
    ...report('unknown', runs.unknown > 0 ? warning(doubts) : [], 'No outcome is unknown.'),
    ...report('progress', standstills(status).flatMap(warning), 'What is due gets done.'),
  ];
}

async function cleanupTrouble({ oversight }: LeaseStore): Promise<Weakness[]> {
  if (!(await oversight.isCleanupBehind(CLEANUP_GRACE_MS))) return [];
  return warning(
    `Records that expired over ${long(CLEANUP_GRACE_MS)} ago are still there. Leave \`cleanup\` on in one process at least, or run prune on a schedule.`,
  );
}

function relayTrouble(outbox: NonNullable<Status['outbox']>): Weakness[] {
  const { failing, lagMs, relays } = outbox;
  const backlog = `The outbox has ${amount(unsent(outbox), 'message')}, the oldest from ${long(lagMs)} ago`;
  if (relays === 0 && unsent(outbox) > 0) {
    const message = `No relay is running. ${backlog}. Start one with once.relay().`;
    return [{ level: isUnrelayed(outbox) ? 'problem' : 'warning', message }];
  }
  if (failing > 0) return warning(`The broker refuses ${amount(failing, 'message')}. ${backlog}.`);
  return lagMs > TOLERATED_LAG_MS ? warning(`${backlog}. The relay is behind, or none has their topic.`) : [];
}

/** What should go on by itself, and does not. */
export function standstills({ absentConsumers, runs }: Status): string[] {
  const stuck = `Stuck: ${amount(runs.stuck, 'run')}. A step keeps failing, or no process has the definition.`;
  return [
    ...absentConsumers.map((name) => `Messages of ${name} are overdue. Start a consumer with that name.`),
    ...(runs.stuck > 0 ? [stuck] : []),
    ...(runs.isPartial ? ['More runs are under way than can be counted, so some may be stuck or unknown.'] : []),
  ];
}

function gapTrouble({ at, parked }: Status): Weakness[] {
  return parked.groups.flatMap(({ state, consumer, since }) => {
    const waitedMs = Number(at) - Number(since);
    if (state !== 'early' || waitedMs < GAP_GRACE_MS) return [];
    return warning(
      `A message of ${consumer} has waited ${long(waitedMs)} for an earlier one. Have that sent again, or skip the gap.`,
    );
  });
}
