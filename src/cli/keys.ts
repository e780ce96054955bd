import { type Command, Option } from 'commander';
import type { Admin } from '../admin/admin.js';
import { type Columns, GAP_COLUMNS, PARKED_COLUMNS, RUN_COLUMNS, UNKNOWN_COLUMNS } from '../admin/columns.js';
import { gapDeed } from '../admin/deeds.js';
import { type KeyAction, keyDeed, type Subject } from '../admin/key-deeds.js';
import type { Page, PageQuery } from '../admin/paging.js';
import { tell } from '../admin/story.js';
import { number } from '../admin/words.js';
import { EXIT, usageError } from './exit.js';
import { define, type Invocation } from './invocation.js';
import { listing, table } from './layout.js';
import { answerPage, type PageFlags, withPageFlags } from './paging.js';

type KeyFlags = Pick<Subject, 'step' | 'value'>;

const forKey = (parent: Command, name: string, description: string): Command =>
  parent
    .command(name)
    .description(description)
    .argument('<operation>')
    .argument('<key...>', 'each part of the key; after -- if one starts with a dash');

const doing =
  (action: KeyAction) =>
  async (invocation: Invocation, operation: string, key: string[], { step, value }: KeyFlags): Promise<void> =>
    invocation.carryOut(await keyDeed(await invocation.admin(), action, { operation, key, step, value }));

function addList<Item>(
  parent: Command,
  columns: Columns<Item>,
  read: (admin: Admin, query: PageQuery) => Promise<Page<Item>>,
): void {
  define(
    withPageFlags(parent.command('list').description('list them')),
    [`${parent.name()} list`],
    async (invocation, flags: PageFlags) =>
      answerPage(invocation, await read(await invocation.admin(), flags), columns),
  );
}

export function addExplain(program: Command): void {
  define(
    forKey(program, 'explain', "tell one key's story"),
    ['explain charge order-7', 'explain debit tenant-1 order-7 --json'],
    async (invocation, operation: string, key: string[]) => {
      const { explain } = await import('../admin/explain.js');
      const explanation = await explain(await invocation.host(), operation, key);
      const { parked, behind } = explanation;
      const { headline, hints, facts } = tell(explanation);
      invocation.answer(explanation, () => [
        ...[headline, ...hints, '', ...listing(facts)],
        ...(parked.length > 0 ? ['', 'Parked for this key:', ...table(PARKED_COLUMNS, parked)] : []),
        ...(behind.count > 0
          ? ['', `Waiting behind it: ${number(behind.count)}`, ...table(PARKED_COLUMNS, behind.first)]
          : []),
      ]);
      if (explanation.state === 'none') process.exitCode = EXIT.notFound;
    },
  );
}

export function addKeyCommands(program: Command): void {
  const unknown = program.command('unknown').description('calls that may or may not have happened');
  addList(unknown, UNKNOWN_COLUMNS, (admin, query) => admin.unknown.list(query));
  define(
    forKey(unknown, 'resolve', 'say what the other system has told you')
      .option('--done', 'it happened')
      .addOption(new Option('--not-done', 'it did not, and may be made again').conflicts(['done', 'value']))
      .option('--value <json>', 'with --done: what the call returned')
      .option('--step <name>', 'for a saga: the step in doubt'),
    [
      `unknown resolve charge order-7 --done --value '{"id":"ch_1"}'`,
      'unknown resolve checkout order-8 --step ship --not-done',
    ],
    async (invocation, operation: string, key: string[], flags: KeyFlags & { done?: true; notDone?: true }) => {
      if (!flags.done && !flags.notDone) throw usageError('Say --done or --not-done.');
      await doing(flags.done ? 'done' : 'not-done')(invocation, operation, key, flags);
    },
  );

  const runs = program.command('runs').description('sagas and external calls under way');
  addList(runs, RUN_COLUMNS, (admin, query) => admin.runs.list(query));
  define(forKey(runs, 'retry', 'make one due now'), ['runs retry checkout order-7'], doing('resume'));
  define(forKey(runs, 'cancel', "undo a saga's steps"), ['runs cancel checkout order-7'], doing('cancel'));
  define(
    forKey(runs, 'skip', 'count a failing undo or record as finished').requiredOption('--step <name>', 'which'),
    ["runs skip checkout order-7 --step 'undo charge'"],
    doing('skip'),
  );

  const gaps = program.command('gaps').description('entities whose messages wait for an earlier one');
  addList(gaps, GAP_COLUMNS, (admin, query) => admin.gaps.list(query));
  define(
    gaps.command('skip <id>').description('give up on the missing messages'),
    ['gaps skip 12'],
    async (invocation, id: string) => invocation.carryOut(gapDeed(await invocation.admin(), id)),
  );

  define(
    forKey(program, 'forget', "delete a key's record, so that it can run again"),
    ['forget charge order-7'],
    doing('forget'),
  );
}
