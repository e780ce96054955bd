import type { Command } from 'commander';
import type { Columns } from '../admin/columns.js';
import type { Page } from '../admin/paging.js';
import { positiveInteger } from '../core/options.js';
import type { Invocation } from './invocation.js';
import { table } from './layout.js';

export interface PageFlags {
  limit: number;
  after?: string;
}

export const withPageFlags = (command: Command): Command =>
  command
    .option(
      '--limit <n>',
      'how many to list, up to 1000',
      (text) => positiveInteger('--limit', (/^\d+$/.test(text) ? Number(text) : text) as number, 1000),
      50,
    )
    .option('--after <id>', 'go on where the last list ended');

export function answerPage<Item>(invocation: Invocation, page: Page<Item>, columns: Columns<Item>): void {
  invocation.answer({ items: page.items, next: page.next ?? null }, () => {
    if (page.items.length === 0) return ['None.'];
    return [...table(columns, page.items), ...(page.next ? ['', `There are more. Add --after ${page.next}`] : [])];
  });
}
