import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** `program` is a file of test/support. `exited` resolves with the exit code or the signal. */
export function startWorker({ program = 'worker', ...config }, env = {}) {
  const child = fork(join(process.env.TEST_WORKERS, `${program}.js`), [JSON.stringify(config)], {
    execArgv: [],
    env: { ...process.env, ...env },
    stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
  });
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  const exited = once(child, 'close').then(([code, signal]) => signal ?? code);
  const says = (word) => new Promise((resolve) => child.on('message', (message) => message === word && resolve(word)));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, exited, says, ready: says('ready'), errors: () => errors, stop: () => child.send('stop') };
}

/** Restarts a worker each time that it is killed, as an orchestrator would. */
export function superviseWorker(config) {
  const supervisor = { deaths: 0, worker: startWorker(config), finished: undefined };
  let isOver = false;
  supervisor.finished = (async () => {
    while ((await supervisor.worker.exited) === 'SIGKILL' && !isOver) {
      supervisor.deaths++;
      supervisor.worker = startWorker(config);
      // These hooks run last first, so this one must come after the worker's own.
      onTestFinished(end);
    }
    return supervisor.worker.errors() || supervisor.worker.exited;
  })();
  function end() {
    isOver = true;
  }
  onTestFinished(end);
  return supervisor;
}
