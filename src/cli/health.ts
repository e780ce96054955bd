import type { Command } from 'commander';
import { type Columns, findingColumns, GROUP_COLUMNS } from '../admin/columns.js';
import { diagnose, standstills } from '../admin/doctor.js';
import { OUTBOX_STATES, PARKED_STATES, RUN_STATES, readStatus, type Status } from '../admin/status.js';
import { amount, duration, number, timestamp } from '../admin/words.js';
import { hasCode } from '../core/errors.js';
import { COUNTED } from '../core/oversight.js';
import { EXIT } from './exit.js';
import { define } from './invocation.js';
import { listing, table } from './layout.js';

const CALL_COLUMNS: Columns<Status['operations'][number]> = {
  Operation: ({ operation }) => operation,
  ...Object.fromEntries(COUNTED.map((name) => [name, (counts: Status['operations'][number]) => counts[name]])),
};

function describe(status: Status): string[] {
  const { application, at, needsAttention, operations, parked, runs, outbox } = status;
  const counts = <State extends string>(of: Record<NoInfer<State>, number>, states: readonly State[]): string =>
    states.map((state) => `${number(of[state])} ${state}`).join(', ');
  return [
    `${application} at ${timestamp(at)}: ${needsAttention ? 'needs attention' : 'nothing needs you'}.`,
    ...standstills(status),
    '',
    ...listing([
      ['Messages', counts(parked, PARKED_STATES)],
      ['Runs', `${runs.isPartial ? 'at least ' : ''}${counts(runs, RUN_STATES)}`],
      [
        'Outbox',
        outbox &&
          `${counts(outbox, OUTBOX_STATES)}; lag ${duration(outbox.lagMs)}; ${amount(outbox.relays, 'relay')} running`,
      ],
    ]),
    ...(parked.groups.length > 0 ? ['', ...table(GROUP_COLUMNS, parked.groups)] : []),
    '',
    ...(operations.length > 0
      ? ['Calls in the last hour:', ...table(CALL_COLUMNS, operations)]
      : ['No calls in the last hour.']),
  ];
}

export function addStatus(program: Command): void {
  define(
    program.command('status').description('what is flowing, and what is stuck'),
    ['status', 'status --json'],
    async (invocation) => {
      const { store, application } = await invocation.host();
      const status = await readStatus(store, application);
      invocation.answer(status, () => describe(status));
      if (status.needsAttention) process.exitCode = EXIT.needsAttention;
    },
  );
}

export function addDoctor(program: Command): void {
  define(
    program
      .command('doctor')
      .description('find what weakens the guarantee')
      .option('--strict', 'exit with 6 for warnings too'),
    ['doctor', 'doctor --strict --json'],
    async (invocation, { strict }: { strict?: true }) => {
      const names = await invocation.applications().catch((error: unknown) => {
        if (hasCode(error, 'SCHEMA_MISSING', 'SCHEMA_TOO_NEW')) return [];
        throw error;
      });
      const findings = await diagnose(await invocation.store(), names);
      invocation.answer({ findings }, () => table(findingColumns(names.length > 1), findings));
      if (findings.some(({ level }) => level === 'problem' || (strict && level === 'warning')))
        process.exitCode = EXIT.needsAttention;
    },
  );
}
