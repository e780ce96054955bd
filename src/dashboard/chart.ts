import type { History, OperationHistory } from '../admin/history.js';
import { number } from '../admin/words.js';
import { COUNTED, type Counts } from '../core/oversight.js';
import { type Html, html } from './html.js';

const HEIGHT = 100;
/** A single failure among a million must still be seen. */
const LEAST_HEIGHT = 1.5;

const sum = (counts: Counts): number => COUNTED.reduce((total, name) => total + counts[name], 0);
const inWords = (counts: Counts): string =>
  COUNTED.flatMap((name) => (counts[name] > 0 ? `${number(counts[name])} ${name}` : [])).join(', ') || 'no calls';
const compact = new Intl.NumberFormat('en', { notation: 'compact' });

/** The next round number, whose half is whole too. */
function ceiling(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, most)));
  return ([2, 4, 6, 8, 10].find((factor) => factor * unit >= most) ?? 10) * unit;
}

export function chart({ from, stepMs }: History, { operation, total, steps }: OperationHistory): Html {
  const top = ceiling(Math.max(...steps.map(sum)));
  const timeOf = (index: number): string =>
    new Date(Number(from) + index * stepMs)
      .toISOString()
      .slice(steps.length > 60 ? 5 : 11, 16)
      .replace('T', ' ');
  const bars = steps.map((counts, index) => {
    if (sum(counts) === 0) return undefined;
    let y = HEIGHT;
    const pieces = COUNTED.map((name) => {
      const height = counts[name] && Math.max(LEAST_HEIGHT, (HEIGHT * counts[name]) / top);
      y -= height;
      return (
        height > 0 &&
        html`<rect class="${name}" x="${index + 0.1}" y="${y.toFixed(1)}" width="0.8" height="${height.toFixed(1)}"/>`
      );
    });
    return html`<g><title>${timeOf(index)} UTC: ${inWords(counts)}</title>${pieces}</g>`;
  });
  const spans = (texts: string[]): Html[] => texts.map((text) => html`<span>${text}</span>`);
  return html`<figure class="chart">
    <div class="y" aria-hidden="true">${spans([top, top / 2, 0].map(compact.format))}</div>
    <svg viewBox="0 0 ${steps.length} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="${operation}: ${inWords(total)}">
      <path d="M0 0H${steps.length}M0 50H${steps.length}M0 100H${steps.length}"/>${bars}
    </svg>
    <div class="x" aria-hidden="true">${spans([timeOf(0), timeOf(steps.length / 2), 'now'])}</div>
    <figcaption>${COUNTED.map(
      (name) =>
        (total[name] > 0 || (name !== 'other' && name !== 'rejected')) &&
        html`<span><i class="${name}"></i><b>${number(total[name])}</b> ${name}</span>`,
    )}</figcaption>
  </figure>`;
}
