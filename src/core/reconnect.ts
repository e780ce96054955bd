import { backoffMs, pause } from './backoff.js';
import { messageOf, OncewardError } from './errors.js';
import type { Party } from './events.js';
import type { Reporter } from './reporter.js';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 5000;

/** The first connection to a broker is not retried: a wrong address or password should fail at start-up. */
export async function connectFirst<T>(purpose: string, connect: () => Promise<T>): Promise<T> {
  try {
    return await connect();
  } catch (error) {
    if (error instanceof OncewardError) throw error;
    const message = `Cannot ${purpose}: ${messageOf(error)}. Check its address, credentials and name.`;
    throw new OncewardError('BROKER_UNAVAILABLE', message, error);
  }
}

/**
 * Tries until `connect` gives something, or `stopping` aborts. `connect` may give nothing to let a turn pass.
 * A stop does not wait for it, so it must itself close what it has opened too late.
 */
export async function reconnect<T>(
  { who, reporter, stopping }: { who: Party; reporter: Reporter; stopping: AbortSignal },
  cause: unknown,
  connect: () => Promise<T | undefined>,
): Promise<T | undefined> {
  reporter.disconnected({ from: 'broker', ...who, error: cause });
  let lastProblem: string | undefined;
  for (let tries = 1; ; tries++) {
    await pause(backoffMs(tries, FIRST_WAIT_MS, LONGEST_WAIT_MS), stopping);
    if (stopping.aborted) return undefined;
    try {
      const connected = await unlessAborted(connect(), stopping);
      if (connected === undefined) continue;
      reporter.reconnected({ to: 'broker', ...who });
      return connected;
    } catch (error) {
      // A broker that is down needs one line in the log; a new cause, such as a refused password, needs its own.
      if (messageOf(error) !== lastProblem) reporter.disconnected({ from: 'broker', ...who, error });
      lastProblem = messageOf(error);
    }
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    // Not at once: what has been opened just in time is still on its way here.
    const giveUp = (): unknown => setImmediate(() => resolve(undefined));
    signal.addEventListener('abort', giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
