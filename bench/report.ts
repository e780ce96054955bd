import type { Measurement } from './measurement.js';

export interface Line {
  label: string;
  rounds: Measurement[];
}

export interface Table {
  title: string;
  lines: Line[];
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

const medianOf = ({ rounds }: Line, field: keyof Measurement): number => median(rounds.map((round) => round[field]));
const ratioOf = (line: Line, { lines }: Table): number =>
  medianOf(line, 'perSecond') / medianOf(lines[0] as Line, 'perSecond');
const latency = (ms: number): string => (ms < 0 ? '' : ms.toFixed(2));
const whole = (value: number): string => Math.round(value).toLocaleString('en');

export function toMarkdown(table: Table): string {
  const rows = table.lines.map((line) => {
    const rates = line.rounds.map(({ perSecond }) => perSecond);
    const forgotten = medianOf(line, 'forgottenPerSecond');
    return [
      line.label + (forgotten > 0 ? ` (forgets ${whole(forgotten)} a second)` : ''),
      whole(median(rates)),
      `${whole(Math.min(...rates))}-${whole(Math.max(...rates))}`,
      ratioOf(line, table).toFixed(2),
      latency(medianOf(line, 'p50Ms')),
      latency(medianOf(line, 'p99Ms')),
      whole(Math.max(...line.rounds.map(({ peakMb }) => peakMb))),
    ];
  });
  const header = [table.title, 'Per second', 'Range', 'Ratio', 'p50 ms', 'p99 ms', 'Peak MB'];
  const widths = header.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    column ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[0] ?? 0);
  const rule = widths.map((width, column) => (column ? ':' : '-').padStart(width, '-'));
  return [header, rule, ...rows].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

/** A bar for each ratio. Each scenario has its own scale. */
export function toSvg(tables: Table[]): string {
  const [left, span, step] = [190, 440, 22];
  const shapes: string[] = [];
  let y = 4;
  for (const table of tables) {
    y += step;
    shapes.push(`<text x="12" y="${y}" font-weight="bold">${table.title}</text>`);
    const longest = Math.max(...table.lines.map((line) => ratioOf(line, table)));
    for (const line of table.lines) {
      y += step;
      const ratio = ratioOf(line, table);
      const width = Math.max(1, Math.round((ratio / longest) * span));
      const fill = line.label.startsWith('onceward') ? '#1a7f64' : '#9aa3ad';
      shapes.push(
        `<text x="${left - 8}" y="${y}" text-anchor="end">${line.label}</text>`,
        `<rect x="${left}" y="${y - 13}" width="${width}" height="16" fill="${fill}"/>`,
        `<text x="${left + width + 6}" y="${y}">${ratio.toFixed(2)}×</text>`,
      );
    }
    y += step / 2;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 ${y + 4}" width="700" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<title>Throughput as a ratio to hand-written SQL</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
