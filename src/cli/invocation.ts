import type { Command } from 'commander';
import type { Admin } from '../admin/admin.js';
import type { Deed } from '../admin/deeds.js';
import type { AdminHost } from '../admin/host.js';
import { applicationsWithRuns } from '../admin/run-catalog.js';
import { number, printable, some } from '../admin/words.js';
import { LARGEST_LIMITS } from '../core/limits.js';
import { checkedName } from '../core/options.js';
import type { LeaseStore } from '../core/store.js';
import { EXIT, NotConfirmed, usageError } from './exit.js';
import { complain, progress, say, sayJson } from './output.js';
import { type Address, openStore } from './stores.js';

interface Flags extends Address {
  name?: string;
  json?: true;
  yes?: true;
}

/** One run of a command: its store, its application, and how it answers. */
export class Invocation {
  readonly #flags: Flags;
  #store: Promise<LeaseStore> | undefined;

  constructor(command: Command) {
    this.#flags = command.optsWithGlobals();
  }

  store(mayCreate = false): Promise<LeaseStore> {
    this.#store ??= openStore(this.#flags, mayCreate).then((store) => {
      // Without a listener, an idle connection that breaks would end the process.
      store.attach(() => {});
      return store;
    });
    return this.#store;
  }

  /** The one that was named, or else all that the store knows of. */
  async applications(): Promise<string[]> {
    const { oversight, runs } = await this.store();
    const known = [
      ...new Set((await Promise.all([oversight.applications(), applicationsWithRuns(runs)])).flat()),
    ].sort();
    const { name } = this.#flags;
    if (name === undefined) return known;
    // All the same it may have records, which hold no names. But a misspelt name must not pass for a healthy one.
    if (known.length > 0 && !known.includes(name)) {
      complain(`warning: This store does not know the application '${name}', only: ${known.join(', ')}.`);
      process.exitCode = EXIT.notFound;
    }
    return [name];
  }

  /** The store with its one application: that which was named, or the only one that it knows of. */
  async host(): Promise<AdminHost> {
    const [name, ...others] = await this.applications();
    if (name === undefined)
      throw usageError('This store knows of no application yet. Give --name, as in createOnce, or check --prefix.');
    if (others.length > 0)
      throw usageError(`This store holds several applications. Give --name: ${[name, ...others].join(', ')}.`);
    return hostOf(await this.store(), checkedName('--name', name));
  }

  async admin(): Promise<Admin> {
    return adminOf(await this.host());
  }

  answer(data: unknown, lines: () => string[]): void {
    if (this.#flags.json) sayJson(data);
    else say(...lines());
  }

  async carryOut(
    deed: Deed,
    describe = (done: number): string =>
      `${deed.title}: ${done === (deed.ids?.length ?? 1) ? '' : `${number(done)} `}done.`,
  ): Promise<void> {
    if (deed.risk && deed.ids?.length !== 0 && !this.#flags.yes) await confirm(deed);
    const result = await deed.carryOut(progress((count) => `${deed.title}: ${count} so far`));
    const { done, missing, busy } = result;
    this.answer(result, () => [
      deed.ids?.length === 0
        ? 'No message matches. A retry leaves out held ones, which follow by themselves.'
        : describe(done),
      ...(missing.length > 0 ? [`Not found, perhaps finished: ${some(missing)}.`] : []),
      ...(busy.length > 0 ? [`Running or on their way, so left alone: ${some(busy)}.`] : []),
    ]);
    if (missing.length > 0) process.exitCode = EXIT.notFound;
    if (busy.length > 0) process.exitCode = EXIT.busy;
  }
}

export const hostOf = (store: LeaseStore, application: string): AdminHost => ({
  application,
  store,
  limits: LARGEST_LIMITS,
});

/** Loading takes most of a command's time. So this is not `createOnce`, and commands that can do without it do. */
export async function adminOf(host: AdminHost): Promise<Admin> {
  const [{ createAdmin }, { Cleanup }, { Reporter }] = await Promise.all([
    import('../admin/admin.js'),
    import('../admin/cleanup.js'),
    import('../core/reporter.js'),
  ]);
  return createAdmin(host, new Cleanup(host.store, new Reporter(host.application, false)), (work) => work());
}

async function confirm({ title, risk }: Deed): Promise<void> {
  complain(`${printable(title)}. ${risk}`);
  if (!process.stdin.isTTY) throw new NotConfirmed('Nothing was done. There is no terminal to ask on, so add --yes.');
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question('Go ahead? [y/N] ').catch(() => ''), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new NotConfirmed('Nothing was done.');
}

/** Adds examples to a command's help, and its action. That gets the command's arguments and options. */
export function define<Args extends unknown[]>(
  command: Command,
  examples: readonly string[],
  action: (invocation: Invocation, ...args: Args) => Promise<void>,
): void {
  command
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  onceward ${example}`).join('\n')}`)
    .action((...args: unknown[]) => action(new Invocation(command), ...(args as Args)));
}
