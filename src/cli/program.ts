import { once as nextEvent } from 'node:events';
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { pruneDeed } from '../admin/deeds.js';
import { amount } from '../admin/words.js';
import { usageError } from './exit.js';
import { addDoctor, addStatus } from './health.js';
import { define } from './invocation.js';
import { addExplain, addKeyCommands } from './keys.js';
import { addMessageCommands } from './messages.js';
import { complain } from './output.js';

const AFTERWORD = `
Examples:
  export ONCEWARD_URL=postgres://ops@db/billing
  onceward status
  onceward explain charge order-7
  onceward parked retry --reason failed
  onceward parked retry --help

Exit codes:
  0 done   1 failed   2 wrong usage   3 not found   4 busy, try again
  5 not confirmed   6 status or doctor found something that needs you`;

const wholeNumber =
  (flag: string, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw usageError(`${flag} must be a whole number from 0 to ${most}.`);
  };

export function createProgram(): Command {
  const program = new Command('onceward')
    .description('See and mend what onceward keeps in a store.')
    .version(createRequire(import.meta.url)('../../package.json').version)
    .addOption(new Option('--url <url>', 'a database or Redis URL, or the path of a SQLite file').env('ONCEWARD_URL'))
    .addOption(new Option('--name <name>', 'the application, if the store holds several').env('ONCEWARD_NAME'))
    .addOption(new Option('--prefix <prefix>', "the store's prefix option, if it has one").env('ONCEWARD_PREFIX'))
    .addOption(new Option('--schema <schema>', "the store's schema option, if it has one").env('ONCEWARD_SCHEMA'))
    .option('--json', 'answer in JSON')
    .option('-y, --yes', 'do not ask before what can lose a message or repeat an effect')
    .addHelpText('after', AFTERWORD)
    .configureHelp({ showGlobalOptions: true })
    // Its errors quote what was typed.
    .configureOutput({ writeErr: complain })
    .exitOverride();

  addStatus(program);
  addExplain(program);
  addMessageCommands(program, 'parked');
  addMessageCommands(program, 'outbox');
  addKeyCommands(program);

  define(
    program.command('prune').description('forget the expired records of all applications now'),
    ['prune --yes'],
    async (invocation) =>
      invocation.carryOut(pruneDeed(await invocation.admin('any')), (done) => `Forgot ${amount(done, 'record')}.`),
  );

  addDoctor(program);

  define(
    program
      .command('migrate')
      .description("create or upgrade onceward's tables")
      .option('--print', 'print the SQL, and do not connect')
      .addOption(
        new Option('--from <version>', 'print only what follows this version')
          .argParser(wholeNumber('--from', 1000))
          .implies({ print: true }),
      ),
    ['migrate', 'migrate --print --url postgres:// > onceward.sql'],
    async (invocation, { print, from = 0 }: { print?: true; from?: number }) => {
      const { schema } = await invocation.store(true);
      if (print) {
        const sql = schema.sql(from);
        return invocation.answer({ sql }, () => sql.trimEnd().split('\n'));
      }
      await schema.migrate();
      invocation.answer({ migrated: true }, () => ['The schema is current.']);
    },
  );

  define(
    program
      .command('dashboard')
      .description('serve the dashboard on loopback, under a secret address')
      .option('--port <port>', '0 takes any that is free', wholeNumber('--port', 65_535), 4747),
    ['dashboard', 'dashboard --port 8080'],
    async (invocation, { port }: { port: number }) => {
      const application = await invocation.application();
      const url = await (await import('../dashboard/standalone.js')).serveDashboard(application, port);
      invocation.answer({ url }, () => [
        `The dashboard of ${application.name} is at ${url}`,
        'Whoever has that address can act. Stop with Ctrl+C.',
      ]);
      await Promise.race([nextEvent(process, 'SIGINT'), nextEvent(process, 'SIGTERM')]);
    },
  );
  return program;
}
