/** The theme, two shortcuts and refreshing. Every page and action works without it. */
export const SCRIPT = `
const root = document.documentElement;
const find = (selector, within = document) => within.querySelector(selector);
if (localStorage.oncewardTheme) root.dataset.theme = localStorage.oncewardTheme;

addEventListener('click', ({ target }) => {
  if (target.id === 'every') for (const box of document.querySelectorAll('input[name=id]')) box.checked = target.checked;
  if (target.id !== 'theme') return;
  const isDark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = localStorage.oncewardTheme = isDark ? 'light' : 'dark';
});

addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.matches('input:not([type=checkbox])')) return;
  event.preventDefault();
  location.search = '?page=key';
});

// What somebody is working on stays as it is. The rest keeps its focus, which has the same address afterwards.
const isInUse = () => find('main input:checked, main input:focus') || String(getSelection());

async function refresh() {
  if (document.hidden || !find('main[data-live]') || isInUse()) return;
  const text = await fetch(location.href, { signal: AbortSignal.timeout(9000) }).then((response) => response.text(), () => '');
  const fresh = new DOMParser().parseFromString(text, 'text/html');
  find('#stale').hidden = find('main', fresh) !== null;
  if (!find('main', fresh) || isInUse()) return;
  const controls = () => [...document.querySelectorAll('a, button')];
  const nameOf = (control) => control?.href ?? control?.outerHTML;
  const focused = nameOf(document.activeElement);
  const nth = controls().filter((control) => nameOf(control) === focused).indexOf(document.activeElement);
  for (const part of ['main', 'aside nav']) find(part).replaceWith(find(part, fresh));
  controls().filter((control) => nameOf(control) === focused)[nth]?.focus({ preventScroll: true });
  document.title = fresh.title;
}
setInterval(refresh, 10000);
addEventListener('visibilitychange', refresh);

// A result is told once.
const address = new URL(location);
for (const name of ['done', 'missing', 'busy']) address.searchParams.delete(name);
history.replaceState(null, '', address);
`;
