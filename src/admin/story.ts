import type { OutboxMessage } from '../core/outbox.js';
import type { ParkedMessage, ParkReason } from '../core/parking.js';
import type { Explanation } from './explain.js';
import type { AnyMessage } from './filter.js';
import type { UnfinishedRun, UnknownOutcome } from './run-catalog.js';
import { amount, bodyText, errorText, type Facts, keyText, number, valueText, when } from './words.js';

// What the command line and the dashboard say about a key or a message.

const REASONS: Record<ParkReason, string> = {
  failed: 'Its handler threw.',
  unknown: 'Its call to another system may or may not have happened.',
  crashed: 'It kept killing the process.',
  interrupted: 'It was in hand when a process died, and will run alone.',
  held: 'An earlier message holds it back.',
  early: 'Its guard awaits an earlier message.',
  undecodable: 'It cannot be decoded.',
  unroutable: 'The routing function picked no operation.',
  invalid: 'The schema refused it.',
  keyless: 'Its key is missing or unusable.',
  oversized: 'It is past a limit.',
  conflict: 'Its key was used with another input.',
  'too-old': 'It is older than the records that are kept, so it may have run already.',
};

const HEADLINES: Record<Explanation['state'], string> = {
  applied: 'Applied.',
  rejected: 'Rejected: the handler refused it, and its copies get the same answer.',
  running: 'Running now.',
  unknown: 'Unknown: a call may or may not have happened. Ask the other system, and resolve it.',
  waiting: 'Begun, and not ended.',
  parked: 'Parked: it will not run until it is retried.',
  retrying: 'Not applied yet. A consumer will try it again.',
  held: 'Not applied yet. It waits behind an earlier message.',
  early: 'Not applied yet. Its guard awaits an earlier message.',
  none: 'No trace of this key, which does not prove that it never ran.',
};

interface Story {
  headline: string;
  /** What may have been typed wrong. */
  hints: string[];
  facts: Facts;
}

export function tell({ application, operation, key, state, record, run, isOperationKnown }: Explanation): Story {
  const hints: string[] = [];
  if (!isOperationKnown)
    hints.push(`No call of '${operation}' has been counted in '${application}'. Check both names.`);
  if (state === 'none' && key.some((part) => part !== part.trim()))
    hints.push('The key starts or ends with white space, which counts.');
  if (state === 'none') {
    hints.push(
      'A key must match exactly, with each of its parts given apart and in order.',
      'Nothing is kept of a call that threw, a record that has expired, or an operation with a guard in place of a key.',
      'A message that was parked before its key could be read is only in the list of parked messages.',
    );
  }
  const facts: Facts = [
    ['Application', application],
    ['Operation', operation],
    ['Key', keyText(key)],
  ];
  if (record?.status === 'applied')
    facts.push(
      ['Applied', when(record.at)],
      ['Value', record.value === undefined ? undefined : valueText(record.value)],
    );
  if (record?.status === 'rejected') {
    const details = record.details === undefined ? undefined : valueText(record.details);
    facts.push(['Rejected', when(record.at)], ['Because', String(record.code)], ['Details', details]);
  }
  if (record) facts.push(['Remembered until', when(record.forgetAt) ?? 'for ever']);
  return { headline: HEADLINES[state], hints, facts: [...facts, ...(run ? runFacts(run) : [])] };
}

function runFacts(run: UnfinishedRun | UnknownOutcome): Facts {
  const doubt = 'idempotencyKey' in run ? run : undefined;
  return [
    ['Begun', when(run.startedAt)],
    ['Direction', run.isUndoing ? 'undoing its steps' : undefined],
    ['Finished', run.finished.join(', ')],
    [doubt ? 'In doubt' : 'Failing', run.step],
    ['Called at or after', when(doubt?.since)],
    ['Idempotency key', doubt?.idempotencyKey],
    ['Error', errorText(run.error)],
    ['Next try', when(run.retryAt)],
  ];
}

export const whyParked = ({ reason, heldBy, error }: ParkedMessage): string =>
  heldBy ? `Behind message ${heldBy}.` : errorText(error) || REASONS[reason];

export const messageFacts = (message: AnyMessage): Facts =>
  'reason' in message ? parkedFacts(message) : outboxFacts(message);

const parkedFacts = (message: ParkedMessage): Facts => [
  ['State', message.state],
  ['Reason', `${message.reason}. ${REASONS[message.reason]}`],
  ['Held by', message.heldBy && `message ${message.heldBy}`],
  ['Consumer', message.consumer],
  ['Operation', message.operation],
  ['Key', keyText(message.key)],
  ['Ordered by', keyText(message.orderBy)],
  ['Parked', when(message.parkedAt)],
  ['Attempts', number(message.attempts)],
  ['Next try', when(message.retryAt)],
  ['Message id', message.messageId],
  ['Topic', message.topic],
  ['Sent', when(message.timestamp)],
  ['Size', amount(message.bytes, 'byte')],
];

const outboxFacts = (message: OutboxMessage): Facts => [
  ['State', message.state],
  ['Topic', message.topic],
  ['Message id', message.messageId],
  ['Ordered by', keyText(message.orderBy)],
  ['Number', message.sequence?.toString()],
  ['Emitted', when(message.createdAt)],
  ['Attempts', number(message.attempts)],
  ['Next try', when(message.retryAt)],
  ['Size', amount(message.bytes, 'byte')],
];

/** The texts of a message that can take many lines. */
export function messageTexts({ error, headers = {}, body }: AnyMessage & { body: Buffer }): Facts {
  const frames = error?.stack?.split('\n').filter((line) => /^\s+at /.test(line)) ?? [];
  return [
    ['Payload', bodyText(body)],
    ['Error', error && [errorText(error), ...frames].join('\n')],
    [
      'Headers',
      Object.entries(headers)
        .map(([name, value]) => `${name}: ${value}`)
        .join('\n'),
    ],
  ];
}
