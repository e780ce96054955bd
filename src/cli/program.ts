import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { addDoctor, addStatus } from './health.js';
import { addExplain, addKeyCommands } from './keys.js';
import { addMessageCommands } from './messages.js';
import { complain } from './output.js';
import { addDashboard, addMigrate, addPrune } from './upkeep.js';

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
  addPrune(program);
  addDoctor(program);
  addMigrate(program);
  addDashboard(program);
  return program;
}
