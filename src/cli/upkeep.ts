import { once as nextEvent } from 'node:events';
import { type Command, Option } from 'commander';
import { pruneDeed } from '../admin/deeds.js';
import { amount } from '../admin/words.js';
import { usageError } from './exit.js';
import { adminOf, define, hostOf } from './invocation.js';

const wholeNumber =
  (flag: string, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw usageError(`${flag} must be a whole number from 0 to ${most}.`);
  };

export function addPrune(program: Command): void {
  define(
    program.command('prune').description('forget the expired records of all applications now'),
    ['prune --yes'],
    async (invocation) => {
      // Pruning goes by no application's name.
      const admin = await adminOf(hostOf(await invocation.store(), 'any'));
      await invocation.carryOut(pruneDeed(admin), (done) => `Forgot ${amount(done, 'record')}.`);
    },
  );
}

export function addMigrate(program: Command): void {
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
}

export function addDashboard(program: Command): void {
  define(
    program
      .command('dashboard')
      .description('serve the dashboard on loopback, under a secret address')
      .option('--port <port>', '0 takes any that is free', wholeNumber('--port', 65_535), 4747),
    ['dashboard', 'dashboard --port 8080'],
    async (invocation, { port }: { port: number }) => {
      const host = await invocation.host();
      const application = { name: host.application, admin: await adminOf(host) };
      const url = await (await import('../dashboard/standalone.js')).serveDashboard(application, port);
      invocation.answer({ url }, () => [
        `The dashboard of ${application.name} is at ${url}`,
        'Whoever has that address can act. Stop with Ctrl+C.',
      ]);
      await Promise.race([nextEvent(process, 'SIGINT'), nextEvent(process, 'SIGTERM')]);
    },
  );
}
