import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { temporaryFolder } from '../support/databases.js';
import type { Block } from './pages.js';

// A block is a module of its own. The names that it uses without declaring come from the exports of its page's
// context: context/stores.ts for docs/stores.md, or context/stores.mongodb.ts for that page's section "MongoDB".

export const CONTEXTS = 'test/docs/context';

const stemOf = (page: string) => page.replace(/^docs\/|\.md$/g, '').replaceAll('/', '-');

const DECLARATION =
  /^(?:export )?(?:declare )?(?:async )?(?:const|let|class|function\*?|interface|type) (\w+|[{[][^=]*[}\]])/gm;
const IMPORT = /^import ([^;]*?) from /gm;
const EXPORT_LIST = /^export (?:type )?(\{[^}]*\})/gm;

const namesIn = (code: string, ...patterns: RegExp[]) =>
  patterns.flatMap((pattern) =>
    [...code.matchAll(pattern)].flatMap(([, list]) => list.replace(/\w+( as |:)|\btype /g, '').match(/\w+/g) ?? []),
  );

function contextImport({ page, section, code }: Block): string {
  const stem = [`${stemOf(page)}.${section}`, stemOf(page)].find((each) => existsSync(`${CONTEXTS}/${each}.ts`));
  if (!stem) return 'export {};';
  const context = readFileSync(`${CONTEXTS}/${stem}.ts`, 'utf8');
  const exported = namesIn(context, new RegExp(`(?=^export )${DECLARATION.source}`, 'gm'), EXPORT_LIST);
  const own = namesIn(code, DECLARATION, IMPORT);
  const needed = new Set(code.match(/\w+/g)?.filter((name) => exported.includes(name) && !own.includes(name)));
  return `import { ${[...needed].join(', ')} } from './context/${stem}.js';`;
}

/** A user's project, which has the built package, the clients and the contexts. */
export function newProject() {
  const parent = temporaryFolder();
  const folder = join(parent, 'app');
  symlinkSync(resolve('node_modules'), join(parent, 'node_modules'));
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  symlinkSync(resolve('.'), join(folder, 'node_modules/onceward'));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  cpSync(CONTEXTS, join(folder, 'context'), { recursive: true });
  return {
    folder,
    /** Returns the name of the block's file, in which each line has the number that it has on the page. */
    add(block: Block, epilogue = '') {
      const name = `${stemOf(block.page)}.${block.line}.${block.language}`;
      writeFileSync(join(folder, name), contextImport(block) + '\n'.repeat(block.line - 1) + block.code + epilogue);
      return name;
    },
  };
}
