import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs an example, and returns what it printed with each run of spaces as one. */
export async function runExample(name, env, ...args) {
  const command = ['--import', 'tsx', `examples/${name}/main.ts`, ...args];
  const { stdout } = await promisify(execFile)(process.execPath, command, { env: { PATH: process.env.PATH, ...env } });
  return stdout.replace(/ +/g, ' ');
}

export const runPayments = (env, ...args) => runExample('payments', env, ...args);

const BALANCES = 'acct-100 35.00\n acct-200 80.00\n acct-300 92.50\n';
const summary = (applied, replayed) =>
  new RegExp(
    `^applied ${applied}\nreplayed ${replayed} .*\nrejected 1 .*\nparked 2 [^]*m-07 conflict.*\n m-08 invalid[^]*${BALANCES}`,
  );

export const FIRST_RUN = summary(5, 2);
export const SECOND_RUN = summary(0, 7);
