import { isMistake } from '../admin/faults.js';
import type { Status } from '../admin/status.js';
import type { ExternalOnce } from '../api.js';
import { hasCode, messageOf, OncewardError } from '../core/errors.js';
import { actionOf, requireAgreed, resultNotice, resultQuery } from './actions.js';
import { address } from './html.js';
import { layout, POLICY } from './layout.js';
import type { PageMaker, View } from './page.js';
import { confirm } from './pages/confirm.js';
import { doctor } from './pages/doctor.js';
import { findKey } from './pages/key.js';
import { gaps, runs, unknown } from './pages/lists.js';
import { message, outbox, parked } from './pages/messages.js';
import { overview } from './pages/overview.js';
import { notice } from './parts.js';

export type Application = Pick<ExternalOnce, 'name' | 'admin'>;

/** A request, from any framework. */
interface Incoming {
  readonly method: string;
  readonly url: string;
  header(name: string): string | null | undefined;
  authorize(action: string | undefined): unknown;
}

interface Answer {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: string;
}

const PAGES: Record<string, PageMaker> = {
  ...{ overview, parked, outbox, unknown, runs, gaps, doctor, confirm },
  key: findKey,
  'parked-message': message('parked'),
  'outbox-message': message('outbox'),
};

const answer = (status: number, type: 'plain' | 'html', body: string, headers = {}): Answer => ({
  status,
  body,
  headers: {
    'content-type': `text/${type}; charset=utf-8`,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    // Addresses hold keys. With `no-referrer`, browsers would also blank the Origin of our own forms.
    'referrer-policy': 'same-origin',
    'cache-control': 'no-store',
    ...headers,
  },
});

/** Browsers set these headers themselves. They send the first only over HTTPS and to loopback. */
function isFromOwnPage({ header }: Incoming): boolean {
  const site = header('sec-fetch-site');
  if (site) return site === 'same-origin';
  const host = /^https?:\/\/(.+)$/.exec(header('origin') ?? '')?.[1];
  return host !== undefined && (host === header('host') || host === header('x-forwarded-host'));
}

/** Rejects only if `authorize` does. */
export async function serve({ name, admin }: Application, request: Incoming): Promise<Answer> {
  const query = new URLSearchParams(/\?(.*)/s.exec(request.url)?.[1]);
  const isAction = request.method === 'POST';
  // Anything but a plain yes is a no: a forgotten `await` inside it must not let everybody in.
  if ((await request.authorize(isAction ? (query.get('do') ?? '') : undefined)) !== true)
    return answer(403, 'plain', isAction ? 'You may not do that.' : 'You may not see this dashboard.');
  if (!isAction && request.method !== 'GET' && request.method !== 'HEAD')
    return answer(405, 'plain', 'Use GET or POST.', { allow: 'GET, HEAD, POST' });
  if (isAction && !isFromOwnPage(request))
    return answer(403, 'plain', "Actions must come from the dashboard's own pages.");

  let status: Promise<Status> | undefined;
  const page = async (code: number, view: View): Promise<Answer> =>
    answer(code, 'html', layout(name, await status?.catch(() => undefined), view, code === 200 && resultNotice(query)));
  try {
    if (isAction) {
      const { deed, back } = await actionOf(admin, query);
      requireAgreed(deed, query);
      return answer(303, 'plain', '', { location: address({ ...back, ...resultQuery(await deed.carryOut()) }) });
    }
    status = admin.status();
    status.catch(() => {});
    const asked = query.get('page') ?? 'overview';
    if (!Object.hasOwn(PAGES, asked)) throw new OncewardError('NOT_FOUND', 'There is no such page.');
    return await page(200, await (PAGES[asked] as PageMaker)({ admin, query, status }));
  } catch (error) {
    const [code, title] = failureOf(error);
    const isLive = code === 503 && !isAction;
    const lead = isLive ? 'This page tries again by itself.' : '';
    return page(code, { title, lead, isLive, content: notice('bad', messageOf(error)) });
  }
}

function failureOf(error: unknown): [status: number, title: string] {
  if (hasCode(error, 'NOT_FOUND', 'NO_TRANSACTIONS')) return [404, 'Not found'];
  if (hasCode(error, 'BUSY', 'UNKNOWN_OUTCOME', 'ROW_MISSING')) return [409, 'Not now'];
  if (isMistake(error)) return [400, 'That cannot be right'];
  return [503, 'The store cannot be used'];
}
