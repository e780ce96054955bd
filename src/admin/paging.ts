import { invalidOption, positiveInteger } from '../core/options.js';

export interface Page<Item> {
  items: Item[];
  /** Pass it as `after` for the next page. Missing on the last. */
  next: string | undefined;
}

export interface PageQuery {
  /** The `next` of the page before. */
  after?: string | undefined;
  /** Default: 100. */
  limit?: number | undefined;
}

const NUMBER = /^\d{1,15}$/;

export async function paged<Item extends { id: string }>(
  query: PageQuery,
  read: (limit: number) => Promise<Item[]>,
  idShape: RegExp = NUMBER,
): Promise<Page<Item>> {
  const limit = positiveInteger('limit', query.limit ?? 100, 1000);
  if (query.after !== undefined) checkedId('after', query.after, idShape);
  const found = await read(limit + 1);
  const items = found.slice(0, limit);
  return { items, next: found.length > limit ? items.at(-1)?.id : undefined };
}

export function checkedId(field: string, id: string, shape: RegExp = NUMBER): string {
  if (shape.test(id)) return String(id);
  throw invalidOption(field, 'an id from list()', id);
}
