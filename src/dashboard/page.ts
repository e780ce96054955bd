import type { Admin } from '../admin/admin.js';
import type { Status } from '../admin/status.js';
import { decodeJson } from '../core/json.js';
import { invalidOption } from '../core/options.js';
import type { Content } from './html.js';

/** What a page is made from. */
interface Asked {
  readonly admin: Admin;
  readonly query: URLSearchParams;
  /** Read beside the page's own queries, since the menu needs it too. */
  readonly status: Promise<Status>;
}

export interface View {
  readonly title: string;
  readonly lead?: string;
  /** The menu's entry that it belongs to. */
  readonly section?: string;
  readonly aside?: Content;
  readonly content: Content;
  /** It refreshes itself. */
  readonly isLive?: boolean;
}

export type PageMaker = (asked: Asked) => Promise<View>;

export const PAGE_SIZE = 50;

export const optional = (query: URLSearchParams, name: string): string | undefined => query.get(name) || undefined;

/** From a link as JSON, or from the search form in parts. */
export function keyOf(query: URLSearchParams): string[] {
  const json = query.get('key');
  if (json === null) return query.getAll('part').filter(Boolean);
  try {
    // Rounding a long number would name another key.
    return [decodeJson(Buffer.from(json))].flat().map(String);
  } catch {
    throw invalidOption('key', 'a JSON array', json);
  }
}
