import { type Admin, subscribe } from 'onceward';

const PARKED_SHOWN = 20;

/** Text from the file must not be able to steer the terminal. */
export function printable(text: unknown): string {
  return String(text).replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Starts counting. Returns a function that prints the counts. */
export function countDeliveries(): () => void {
  const counts = { applied: 0, replayed: 0, rejected: 0, parked: 0, deferred: 0 };
  subscribe('outcome', ({ status }) => {
    if (status === 'applied' || status === 'replayed' || status === 'rejected') counts[status]++;
  });
  subscribe('parked', () => counts.parked++);
  subscribe('deferred', () => counts.deferred++);
  return () => {
    console.log(`applied   ${counts.applied}`);
    console.log(`replayed  ${counts.replayed}  (seen before; nothing changed)`);
    console.log(`rejected  ${counts.rejected}  (insufficient funds; nothing changed)`);
    console.log(`parked    ${counts.parked}  (kept for an operator)`);
    if (counts.deferred > 0) console.log(`deferred  ${counts.deferred}  (put off, to be tried again)`);
  };
}

export async function printParked(admin: Admin): Promise<void> {
  const { items, next } = await admin.parked.list({ limit: PARKED_SHOWN });
  if (items.length > 0) console.log('\nParked');
  const lines = items.map(
    ({ messageId = '(no id)', reason, error }) => `${messageId}  ${reason}: ${error?.message ?? ''}`,
  );
  for (const line of lines.sort()) console.log(`  ${printable(line)}`);
  if (next) console.log('  ... and more');
}

export function printBalances(accounts: Record<string, unknown>[], openingCents: number): void {
  const money = (cents: unknown): string => (Number(cents) / 100).toFixed(2);
  console.log(`\nBalances (each account opened with ${money(openingCents)})`);
  for (const { id, cents } of accounts) console.log(`  ${printable(id)}  ${money(cents).padStart(7)}`);
}
