import { isUtf8 } from 'node:buffer';
import { type Command, Option } from 'commander';
import { type Columns, OUTBOX_COLUMNS, PARKED_COLUMNS } from '../admin/columns.js';
import { messagesDeed } from '../admin/deeds.js';
import { noSuchMessage } from '../admin/faults.js';
import { type AnyMessage, type Box, type MessageFilter, matching } from '../admin/filter.js';
import { paged } from '../admin/paging.js';
import { OUTBOX_STATES, PARKED_STATES } from '../admin/status.js';
import { messageFacts, messageTexts } from '../admin/story.js';
import { type Duration, durationMs } from '../core/options.js';
import { PARK_REASONS } from '../core/parking.js';
import { usageError } from './exit.js';
import { define } from './invocation.js';
import { listing } from './layout.js';
import { progress } from './output.js';
import { answerPage, type PageFlags, withPageFlags } from './paging.js';

type FilterFlags = MessageFilter & { olderThan?: number };

const BOXES = {
  parked: {
    description: 'messages that a consumer could not apply yet',
    columns: PARKED_COLUMNS,
    example: '--reason failed --older-than 1h',
    retrying: 'make messages due; a running consumer carries them out',
    filters: () => [
      new Option('--state <state>', 'only in this state').choices(PARKED_STATES),
      new Option('--reason <reason>', 'only for this reason').choices(PARK_REASONS),
      new Option('--consumer <name>', 'only of this consumer'),
      new Option('--operation <name>', 'only for this operation'),
    ],
  },
  outbox: {
    description: 'outgoing messages that the broker has not confirmed yet',
    columns: OUTBOX_COLUMNS,
    example: '--state failing --topic debited',
    retrying: 'make refused messages due; a running relay sends them',
    filters: () => [new Option('--state <state>', 'only in this state').choices(OUTBOX_STATES)],
  },
};

const toFilter = ({ olderThan, ...flags }: FilterFlags): MessageFilter => ({ ...flags, olderThanMs: olderThan });
const looking = (): ((count: number) => void) => progress((count) => `Looked at ${count} messages`);

export function addMessageCommands(program: Command, box: Box): void {
  const { description, columns, example, retrying, filters } = BOXES[box];
  const parent = program.command(box).description(description);
  const filtered = (command: Command): Command =>
    filters()
      .reduce((built, option) => built.addOption(option), command)
      .option('--topic <topic>', 'only of this topic')
      .option('--older-than <duration>', 'only those that have waited this long, such as 2h', (text) =>
        durationMs('--older-than', text as Duration, '1000y'),
      );

  define(
    withPageFlags(filtered(parent.command('list').description('list them, oldest first'))),
    [`${box} list`, `${box} list ${example} --json`],
    async (invocation, flags: FilterFlags & PageFlags) => {
      const page = await paged(flags, async (limit) => {
        const found: AnyMessage[] = [];
        for await (const message of matching(await invocation.admin(), box, toFilter(flags), looking()))
          if (found.push(message) === limit) break;
        return found;
      });
      answerPage(invocation, page, columns as Columns<AnyMessage>);
    },
  );

  define(
    parent
      .command('show <id>')
      .description('show one, with its payload and error')
      .option('--body', 'write only its bytes, to a pipe or a file'),
    [`${box} show 12`, `${box} show 12 --body > message.bin`],
    async (invocation, id: string, flags: { body?: true }) => {
      if (flags.body && process.stdout.isTTY)
        throw usageError('--body writes raw bytes. Send them to a pipe or a file.');
      const message = await (await invocation.admin())[box].show(id);
      if (!message) throw noSuchMessage(id);
      if (flags.body) return void process.stdout.write(message.body);
      const encoding = isUtf8(message.body) ? 'utf8' : 'base64';
      invocation.answer({ ...message, body: message.body.toString(encoding), encoding }, () =>
        listing([['Id', message.id], ...messageFacts(message), ...messageTexts(message)]),
      );
    },
  );

  for (const [action, summary] of [
    ['retry', retrying],
    ['discard', 'delete messages for good'],
  ] as const) {
    define(
      filtered(parent.command(`${action} [ids...]`).description(summary)).option(
        '--all',
        'every message, without a filter',
      ),
      [`${box} ${action} 12 13`, `${box} ${action} ${example}`],
      async (invocation, ids: string[], flags: FilterFlags & { all?: true }) => {
        if (ids.length > 0 === Object.keys(flags).length > 0)
          throw usageError('Give either ids, or filters, or --all.');
        const which = ids.length > 0 ? { ids } : { filter: toFilter(flags) };
        await invocation.carryOut(await messagesDeed(await invocation.admin(), box, action, which, looking()));
      },
    );
  }
}
