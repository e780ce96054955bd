import { isUtf8 } from 'node:buffer';
import { inspect } from 'node:util';
import ms from 'ms';
import type { ErrorSummary } from '../core/errors.js';

// How the command line and the dashboard put stored things into words.

export const number = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const amount = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export const some = (ids: readonly string[]): string =>
  ids.slice(0, 20).join(', ') + (ids.length > 20 ? ` and ${number(ids.length - 20)} more` : '');

export const duration = (durationMs: number): string => ms(Math.max(0, Math.round(durationMs)));

export const timestamp = (time: Date): string => `${time.toISOString().slice(0, 19).replace('T', ' ')} UTC`;

export function relative(time: Date): string {
  const agoMs = Date.now() - Number(time);
  if (Math.abs(agoMs) < 1000) return 'now';
  return agoMs > 0 ? `${duration(agoMs)} ago` : `in ${duration(-agoMs)}`;
}

/** What a terminal would obey, or what would reorder the text around it. */
export const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

export const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Drivers quote their URL in errors, which are stored with the messages that they failed. A port is no password. */
export const withoutPasswords = (text: string): string =>
  text
    .replace(/(:\/\/[^\s:/"]{0,256}:)(?!\d+[/?])[^\s"]{1,1024}@/g, '$1***@')
    .replace(/(password=)[^\s&;"]+/gi, '$1***');

/** One line. */
export const printable = (text: string): string => withoutPasswords(text).replace(UNPRINTABLE, escaped);

export const printableLines = (text: string): string[] =>
  text.split(/\r?\n/).map((line) => printable(line.replaceAll('\t', '  ')));

/** The parts as a shell would take them, so that where one ends can be seen. */
export const keyText = (key: readonly string[] | undefined = []): string =>
  key.map((part) => (/^[\p{L}\p{N}_.:@/+=-]+$/u.test(part) ? part : `'${part.replaceAll("'", "'\\''")}'`)).join(' ');

export const errorText = (error: ErrorSummary | undefined): string =>
  error ? `${error.code ?? error.name}: ${error.message}` : '';

/** A kept response holds its body as bytes, which nobody can read in hex. */
export function valueText(value: unknown): string {
  const { body } = Object(value) as { body?: unknown };
  const shown = Buffer.isBuffer(body) && isUtf8(body) ? { ...Object(value), body: body.toString() } : value;
  return inspect(shown, { depth: 8, maxStringLength: 4000 });
}

const BODY_SHOWN = 64 * 1024;

/** Never parsed, since that would round long numbers. Bytes that are no text come as hex. */
export function bodyText(body: Buffer): string {
  const start = body.subarray(0, BODY_SHOWN);
  const text = isUtf8(body) ? start.toString() : start.toString('hex').replace(/.{64}/g, '$&\n');
  return body.length > BODY_SHOWN
    ? `${text}\n(the first ${number(BODY_SHOWN)} of ${amount(body.length, 'byte')})`
    : text;
}

export type Facts = [label: string, value: string | undefined][];

export const when = (time: Date | undefined): string | undefined => time && `${timestamp(time)} (${relative(time)})`;
