import { idempotentFetch, newIdempotencyKey } from '/onceward-fetch.js';

// The key belongs to the purchase, not to the click. It is saved before the first request, and outlives a reload.
const SAVED = 'purchase-key';

const [pay, again, status, charges] = ['pay', 'again', 'status', 'charges'].map((id) => document.getElementById(id));

async function showCharges() {
  const all = await (await fetch('/charges')).json();
  const item = ({ id, cents }) =>
    Object.assign(document.createElement('li'), { textContent: `Charge ${id}: €${(cents / 100).toFixed(2)}` });
  charges.replaceChildren(...all.map(item));
}

async function purchase() {
  const key = sessionStorage.getItem(SAVED) ?? newIdempotencyKey();
  sessionStorage.setItem(SAVED, key);
  status.textContent = 'Paying…';
  try {
    const headers = { 'Content-Type': 'application/json' };
    const response = await idempotentFetch('/charges', { method: 'POST', key, headers, body: '{"item":"lamp"}' });
    const answer = await response.json();
    await showCharges();
    status.textContent = response.ok ? `Paid, with charge ${answer.id}.` : answer.title;
    again.hidden = !response.ok;
  } catch {
    status.textContent = 'The shop does not answer. It is safe to press Pay again.';
  }
}

pay.addEventListener('click', purchase);
again.addEventListener('click', () => {
  sessionStorage.removeItem(SAVED);
  status.textContent = '';
  again.hidden = true;
});
await (sessionStorage.getItem(SAVED) ? purchase() : showCharges());
