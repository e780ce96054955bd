// Judges a run by what shoppers were told, the application's tables and the provider's log. It uses nothing of onceward.
import type { Entry, Ledgers } from './ledgers.js';
import { isSequenced } from './orders.js';
import type { Purchase } from './shoppers.js';

export interface Evidence extends Ledgers {
  readonly purchases: readonly Purchase[];
  readonly charges: readonly Entry[];
}

export interface Verdict {
  /** The keys that were to have an outcome: a request for each order, its booking, and its charge. */
  operations: number;
  readonly lost: string[];
  readonly doubled: string[];
  /** Another's answer, a replay that differs, a write that outlived a refusal, or bookings out of order. */
  readonly wrong: string[];
}

function receiptsByOrder(entries: readonly Entry[]): Map<number, string[]> {
  const found = new Map<number, string[]>();
  for (const { order, receipt } of entries) found.set(order, [...(found.get(order) ?? []), receipt]);
  return found;
}

export function check(evidence: Evidence): Verdict {
  const verdict: Verdict = { operations: 0, lost: [], doubled: [], wrong: [] };
  checkEffects(evidence, verdict);
  checkAccounts(evidence, verdict);
  checkSequences(evidence, verdict);
  return verdict;
}

function checkEffects(evidence: Evidence, verdict: Verdict): void {
  const effects = {
    orders: receiptsByOrder(evidence.orders),
    bookings: receiptsByOrder(evidence.bookings),
    charges: receiptsByOrder(evidence.charges),
    payments: receiptsByOrder(evidence.payments),
  };
  for (const { order, presses, answers } of evidence.purchases) {
    /** Returns its receipt, which must be that of the effect it follows. */
    function expect(list: keyof typeof effects, isDue: boolean, follows?: string): string | undefined {
      const receipts = effects[list].get(order.id) ?? [];
      const told = `order ${order.id} is in ${list} ${receipts.length} times`;
      if (isDue && receipts.length === 0) verdict.lost.push(told);
      else if (receipts.length > 1) verdict.doubled.push(told);
      else if (!isDue && receipts.length > 0) verdict.wrong.push(`${told}, and should not be`);
      else if (follows && follows !== receipts[0]) verdict.wrong.push(`${told}, with another's receipt`);
      return receipts.length === 1 ? receipts[0] : undefined;
    }
    const isAccepted = !order.isDeclined;
    const isCharged = isAccepted && order.card !== undefined;
    verdict.operations += 1 + Number(isAccepted) + Number(isCharged);
    const receipt = expect('orders', isAccepted);
    expect('bookings', isAccepted, receipt);
    expect('payments', isCharged, expect('charges', isCharged));

    // A refusal has no row, but it has a receipt too, so that one which was not kept would show.
    const [first] = answers;
    const start = `${order.id} ${receipt ?? ''}`;
    const isRight = ({ status, body }: Purchase['answers'][number]): boolean =>
      status === (isAccepted ? 201 : 402) && body.startsWith(start) && body === first?.body;
    if (answers.length < presses) verdict.lost.push(`order ${order.id} was left without an answer`);
    else if (!answers.every(isRight)) verdict.wrong.push(`order ${order.id} was answered ${JSON.stringify(answers)}`);
  }
}

/** An order's debit and its row commit together. */
function checkAccounts({ purchases, orders, spent }: Evidence, verdict: Verdict): void {
  const left = new Map(spent);
  for (const entry of orders) {
    const { shopper, cents } = (purchases[entry.order] as Purchase).order;
    left.set(shopper, (left.get(shopper) ?? 0) - cents);
  }
  for (const [shopper, cents] of left) {
    if (cents !== 0) verdict[cents > 0 ? 'doubled' : 'lost'].push(`shopper ${shopper}'s account is off by ${cents}`);
  }
}

/** A shopper's orders take turns on the account's row, so their lines are in commit order. */
function checkSequences({ purchases, orders, bookings }: Evidence, verdict: Verdict): void {
  const lines = new Map(orders.map(({ order }, line) => [order, line]));
  const reached = new Map<number, number>();
  for (const { order } of bookings) {
    const { shopper } = (purchases[order] as Purchase).order;
    const line = lines.get(order) ?? 0;
    if (isSequenced(shopper) && line < (reached.get(shopper) ?? 0)) verdict.wrong.push(`order ${order} was overtaken`);
    reached.set(shopper, line);
  }
}

export function lastLine({ operations, lost, doubled, wrong }: Verdict, faults: number): string {
  const more = wrong.length > 0 ? `, ${wrong.length} wrong` : '';
  return `${operations} operations, ${faults} faults: ${lost.length} lost, ${doubled.length} doubled${more}`;
}
