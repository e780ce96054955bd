import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, parsePage } from './pages.js';

/** Any other tag, such as `typescript` or none, would keep a sample from being compiled. */
const LANGUAGES = ['ts', 'js', 'json', 'sh', 'sql', 'text'];

function flawedBlocks({ page, blocks }) {
  return blocks.flatMap(({ line, language, code }) => {
    if (!LANGUAGES.includes(language)) return `${page}:${line}: tag it as one of ${LANGUAGES.join(', ')}`;
    if (/@ts-(ignore|nocheck|expect-error)/.test(code)) return `${page}:${line}: it silences the compiler`;
    try {
      if (language === 'json') JSON.parse(code);
      return [];
    } catch {
      return `${page}:${line}: it is not JSON`;
    }
  });
}

const pathOf = (page, target) => (target.startsWith('#') ? page : join(dirname(page), target.split('#')[0]));

function brokenLinks({ page, links }) {
  return links.flatMap(({ line, target }) => {
    if (/^https?:/.test(target)) return [];
    const path = pathOf(page, target);
    const [, anchor] = target.split('#');
    const isSound = existsSync(path) && (anchor === undefined || parsePage(path).anchors.includes(anchor));
    return isSound ? [] : `${page}:${line}: ${target}`;
  });
}

test('every block has a known language, none silences the compiler, and JSON parses', () => {
  expect(PAGES.flatMap(flawedBlocks)).toEqual([]);
});

test('every relative link leads to a file, and to its heading', () => {
  expect([...PAGES, parsePage('CONTRIBUTING.md')].flatMap(brokenLinks)).toEqual([]);
});

test('the README links to every page', () => {
  const linked = parsePage('README.md').links.map(({ target }) => pathOf('README.md', target));
  expect(PAGES.map(({ page }) => page).filter((page) => page !== 'README.md' && !linked.includes(page))).toEqual([]);
});

test('flawed blocks and broken links are found, and named by their line', () => {
  const lines = [
    '[sound](http.md#the-same-body), [no file](nowhere.md), [no heading](http.md#nowhere)',
    ...['```typescript', '[not a link](nowhere.md)', '```'],
    ...['  ```ts', '  // @ts-nocheck', '  ```'],
    ...['```json', '{ cents: 1 }', '```'],
  ];
  const page = parsePage('docs/wrong.md', lines.join('\n'));
  expect([...brokenLinks(page), ...flawedBlocks(page)]).toEqual([
    'docs/wrong.md:1: nowhere.md',
    'docs/wrong.md:1: http.md#nowhere',
    expect.stringContaining('docs/wrong.md:3: tag it'),
    'docs/wrong.md:6: it silences the compiler',
    'docs/wrong.md:9: it is not JSON',
  ]);
});
