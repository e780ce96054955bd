import { hash } from 'node:crypto';
import type { Status } from '../admin/status.js';
import { number } from '../admin/words.js';
import { type Content, Html, href, html } from './html.js';
import type { View } from './page.js';
import { SCRIPT } from './script.js';
import { STYLE } from './style.js';

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#2856d6"/><path d="M11 12l6-4v16" fill="none" stroke="#fff" stroke-width="3.5" stroke-linecap="round" stroke-linejoin="round"/></svg>',
)}`;

const allowing = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;

/** Nothing runs or loads but what is in this file, and no other site can frame it. */
export const POLICY = `default-src 'none'; script-src ${allowing(SCRIPT)}; style-src ${allowing(STYLE)}; img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'`;

function menu(status: Status | undefined, current: string | undefined): Content {
  const entries: [page: string, label: string, needy?: number | undefined][] = [
    ['overview', 'Overview'],
    ['key', 'Find a key'],
    ['parked', 'Parked messages', status?.parked.parked],
    ['unknown', 'Unknown outcomes', status?.runs.unknown],
    ['runs', 'Under way', status?.runs.stuck],
    ['outbox', 'Outbox', status?.outbox?.failing],
    ['gaps', 'Gaps'],
    ['doctor', 'Doctor'],
  ];
  return entries.map(([page, label, needy = 0]) => {
    if (status && !status.outbox && (page === 'outbox' || page === 'gaps')) return undefined;
    const count = needy > 0 && html`<span class="badge bad">${needy > 999 ? '999+' : number(needy)}</span>`;
    return html`<a href="${href({ page })}" aria-current="${String(page === current)}">${label} ${count}</a>`;
  });
}

export function layout(application: string, status: Status | undefined, view: View, news?: Content): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${status?.needsAttention && '(!) '}${view.title} · ${application}</title>
<link rel="icon" href="${ICON}">
<style>${new Html(STYLE)}</style>
<script>${new Html(SCRIPT)}</script>
</head>
<body>
<a class="skip" href="#main">Skip to the content</a>
<aside><div>
  <div class="brand"><img src="${ICON}" alt="" width="30" height="30"><strong>${application}</strong><span class="quiet">onceward</span></div>
  <nav aria-label="Pages">${menu(status, view.section)}</nav>
  <p id="stale" class="notice bad" role="alert" hidden>Cannot refresh. This may be out of date.</p>
  <button id="theme" class="button" type="button">Light or dark</button>
</div></aside>
<main id="main" tabindex="-1" ${view.isLive && 'data-live'}>
  <header><div><h1>${view.title}</h1><p class="lead">${view.lead}</p></div><div class="row">${view.aside}</div></header>
  ${news}${view.content}
</main>
</body>
</html>`.markup;
}
