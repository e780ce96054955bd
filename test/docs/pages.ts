import { existsSync, readdirSync, readFileSync } from 'node:fs';

export interface Block {
  page: string;
  /** Of its first line of code, from 1. */
  line: number;
  /** The anchor of the heading above it. */
  section: string;
  language: string;
  code: string;
}

/** GitHub's rule, which drops punctuation and keeps the text of links. */
const toAnchor = (heading: string) =>
  heading
    .replace(/\[([^\]]*)\]\([^)]*\)/g, '$1')
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');

export function parsePage(page: string, text = readFileSync(page, 'utf8')) {
  const blocks: Block[] = [];
  const anchors: string[] = [];
  const links: { line: number; target: string }[] = [];
  let fence: { end: RegExp; block: Block } | undefined;
  for (const [index, content] of text.split('\n').entries()) {
    if (fence) {
      if (fence.end.test(content)) fence = undefined;
      else fence.block.code += `${content}\n`;
      continue;
    }
    const [, marks, language] = /^[\s>]*(`{3,}|~{3,})\s*([^\s`]*)[^`]*$/.exec(content) ?? [];
    if (marks) {
      const block = { page, line: index + 2, section: anchors.at(-1) ?? '', language, code: '' };
      blocks.push(block);
      fence = { end: new RegExp(`^[\\s>]*${marks}+\\s*$`), block };
      continue;
    }
    const [, heading] = /^#+ (.*)/.exec(content) ?? [];
    if (heading) {
      let anchor = toAnchor(heading);
      for (let repeat = 1; anchors.includes(anchor); repeat++) anchor = `${toAnchor(heading)}-${repeat}`;
      anchors.push(anchor);
    }
    for (const [, inline, reference] of content.replace(/`[^`]*`/g, '').matchAll(/\]\(([^)\s]+)|^\[[^\]]+\]: (\S+)/g))
      links.push({ line: index + 1, target: inline ?? reference });
  }
  return { page, blocks, anchors, links };
}

export const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
  ...readdirSync('examples')
    .map((name) => `examples/${name}/README.md`)
    .filter(existsSync),
].map((page) => parsePage(page));

export const isProgram = ({ language }: Block) => language === 'ts' || language === 'js';

export const programsOf = (page: string) => parsePage(page).blocks.filter(isProgram);
