export interface Message {
  id: string;
  account: number;
  amount: number;
  /** Rises with each fresh message. */
  version?: number;
  /** The account that is credited, in a transfer. */
  to?: number;
  lines?: { sku: string; note: string }[];
}

export interface Workload {
  accounts: number;
  /** The share of messages that repeat an earlier one. */
  repeats: number;
  isTransfer?: boolean;
  payloadBytes?: number;
  keyBytes?: number;
  isVersioned?: boolean;
  returnsValue?: boolean;
  /** The share of messages that the handler refuses after its first write. */
  refusals?: number;
}

export const LEDGER: Workload = { accounts: 10_000, repeats: 0.1 };

/** With `repeats: 1` these are the only fresh messages, and the warm-up uses them up. */
const ALWAYS_FRESH = 200;
const LINE_BYTES = 200;

function mix(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return (bits ^ (bits >>> 15)) >>> 0;
}

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));
const hex4 = (bits: number): string => `${HEX[(bits >>> 8) & 255]}${HEX[bits & 255]}`;

/** The same seed gives the same messages, so the checker can work out the balances without being told. */
export function messageStream(workload: Workload, seed: number): (index: number) => Message {
  const { accounts, repeats, isTransfer, payloadBytes, keyBytes, refusals = 0 } = workload;
  const salts = [0, 1, 2, 3, 4, 5, 6].map((field) => mix(seed * 8 + field + 1));
  const lines = Array.from({ length: (payloadBytes ?? 0) / LINE_BYTES }, (_, line) => ({
    sku: `sku-${line}`,
    note: 'x'.repeat(LINE_BYTES - 28),
  }));
  return (position) => {
    let index = position;
    const draw = (field: number): number => mix(mix(index) ^ (salts[field] as number));
    while (index >= ALWAYS_FRESH && draw(0) / 2 ** 32 < repeats) index = draw(1) % index;
    const [a, b, c, d] = [draw(2), draw(3), draw(4), draw(5)];
    const id = `${hex4(a >>> 16)}${hex4(a)}-${hex4(b >>> 16)}-${hex4(b)}-${hex4(c >>> 16)}-${hex4(c)}${hex4(d >>> 16)}${hex4(d)}`;
    const message: Message = { id: id.padEnd(keyBytes ?? 0, id), account: b % accounts, amount: 1 + (c % 1000) };
    if (draw(6) / 2 ** 32 < refusals) message.amount *= -1;
    if (isTransfer) message.to = (message.account + 1 + (d % (accounts - 1))) % accounts;
    if (workload.isVersioned) message.version = index;
    if (payloadBytes) message.lines = lines;
    return message;
  };
}

export const isRefused = (message: Message): boolean => message.amount < 0;

/** In the order of the accounts' ids, as careful code locks them. */
export function balanceChanges({ account, amount, to }: Message): [account: number, change: number][] {
  if (to === undefined) return [[account, -amount]];
  const changes: [number, number][] = [
    [account, -amount],
    [to, amount],
  ];
  return account < to ? changes : changes.reverse();
}
