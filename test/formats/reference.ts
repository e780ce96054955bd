import { createHash } from 'node:crypto';

// docs/formats.md as a program. It uses nothing of ours, nor devalue, so it shows that the page is true and enough.

export const digest = (data) => createHash('sha256').update(data).digest('hex').slice(0, 32);
export const join = (parts) => parts.map((part) => `${String(part).length}:${part}`).join('');
export const idOf = (...parts) => digest(join(parts));
export const operationOf = (application, name) => Number.parseInt(idOf(application, name).slice(0, 12), 16);
export const uuidOf = (id) => id.replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');

const TAGS = '8yc mws pt6 4x6 8ha eoi 4mt 4i4 265 22u c0h 6zp gio 5f 6o2 6kr'.split(' ');
export const redisKeyOf = (id, name = id) => `onceward:{${TAGS[Number.parseInt(id[0], 16)]}}:${name}`;

const LETTERS = new Map([
  [undefined, 'u'],
  [null, 'z'],
  [true, 't'],
  [false, 'f'],
]);

export function textOf(value) {
  if (LETTERS.has(value)) return LETTERS.get(value);
  if (typeof value === 'number') return `n${value};`;
  if (typeof value === 'bigint') return `i${value};`;
  if (typeof value === 'string') return /\p{Cs}/u.test(value) ? `j${JSON.stringify(value)}` : `s${join([value])}`;
  if (value instanceof Date) return `d${Number(value)};`;
  if (value instanceof ArrayBuffer) return `bArrayBuffer:${digest(Buffer.from(value))}`;
  if (ArrayBuffer.isView(value))
    return `b${Buffer.isBuffer(value) ? 'Uint8Array' : value.constructor.name}:${digest(value)}`;
  if (Array.isArray(value)) return `[${Array.from(value, textOf).join('')}]`;
  if (value instanceof Set) return `S${[...value].map(textOf).sort().join('')}]`;
  if (value instanceof Map)
    return `M${[...value]
      .map((pair) => pair.map(textOf).join(''))
      .sort()
      .join('')}]`;
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return `c${textOf(value.toJSON())}`;
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  return `{${names
    .sort()
    .map((name) => textOf(name) + textOf(value[name]))
    .join('')}}`;
}

export const fingerprintOf = (value) => digest(textOf(value));

const HOLE = -2;
const SPARSE = -7;
const SPECIAL = { '-1': undefined, '-3': Number.NaN, '-4': Infinity, '-5': -Infinity, '-6': -0 };
const pairsOf = (list) => list.flatMap((item, index) => (index % 2 ? [] : [[item, list[index + 1]]]));
const bytesOf = (base64) => new Uint8Array(Buffer.from(base64, 'base64'));

function readEntries(entries) {
  const known = new Map();

  /** A container is known before its members are read, since they may refer to it. */
  function filled(index, container, members) {
    known.set(index, container);
    for (const [name, member] of members) if (member !== HOLE) container[name] = at(member);
    return container;
  }

  function read(index) {
    const entry = entries[index];
    if (typeof entry !== 'object' || entry === null) return entry;
    if (!Array.isArray(entry)) return filled(index, {}, Object.entries(entry));
    const [type, ...rest] = entry;
    const [first, ...more] = rest;
    if (type === SPARSE) return filled(index, new Array(first), pairsOf(more));
    if (typeof type !== 'string') return filled(index, new Array(entry.length), entry.entries());
    if (type === 'null') return filled(index, Object.create(null), pairsOf(rest));
    if (type === 'BigInt') return BigInt(first);
    if (type === 'Set') return new Set(rest.map(at));
    if (type === 'Map') return new Map(pairsOf(rest.map(at)));
    if (type === 'ArrayBuffer') return bytesOf(first).buffer;
    if (type === 'Buffer') return Buffer.from(bytesOf(at(first)[0]));
    if (type === 'Bytes') return bytesOf(at(first)[0]);
    if (['Date', 'URL', 'RegExp'].includes(type)) return new globalThis[type](...rest);
    return new globalThis[type](at(first), ...more);
  }

  function at(index) {
    if (index < 0) return SPECIAL[index];
    if (!known.has(index)) known.set(index, read(index));
    return known.get(index);
  }
  return at(Array.isArray(entries) ? 0 : entries);
}

/** Gives `{ value }` or `{ code, details }`. */
export function readResult(text) {
  if (!text) return { value: undefined };
  const value = readEntries(JSON.parse(text.slice(1)));
  return text[0] === 'v' ? { value } : { code: value[0], details: value[1] };
}
