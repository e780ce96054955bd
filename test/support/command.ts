import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { onTestFinished } from 'vitest';

export const BIN = resolve(JSON.parse(readFileSync('package.json', 'utf8')).bin.onceward);

export function start(program, args, env = {}) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const chunks = { stdout: [], stderr: [] };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => chunks[name].push(chunk));
  const text = (name) => Buffer.concat(chunks[name]).toString();
  const ended = once(child, 'close').then(([code]) => ({
    code,
    out: text('stdout'),
    err: text('stderr'),
    bytes: Buffer.concat(chunks.stdout),
  }));
  async function until(pattern) {
    while (!pattern.test(text('stdout'))) {
      if ((await Promise.race([once(child.stdout, 'data'), ended])).code !== undefined)
        throw new Error(text('stdout') + text('stderr'));
    }
    return pattern.exec(text('stdout'))[0];
  }
  return { child, ended, until };
}

/** The built command, on the store at a harness's `address`. */
export function commandFor({ url, prefix } = {}, nodeFlags = []) {
  const env = { ONCEWARD_URL: url, ONCEWARD_PREFIX: prefix };
  const launch = (...args) => start(process.execPath, [...nodeFlags, BIN, ...args], env);
  const run = (...args) => launch(...args).ended;
  return Object.assign(run, {
    launch,
    json: async (...args) => JSON.parse((await run(...args, '--json')).out),
    /** On a real terminal. */
    inTerminal: (line) => start('script', ['-qec', `'${process.execPath}' '${BIN}' ${line}`, '/dev/null'], env),
  });
}
