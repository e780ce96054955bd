import { setTimeout } from 'node:timers/promises';

const TRIES = 30;
const WAIT_MS = 500;

/** A new cluster makes its topic of offsets when the first group asks, which takes longer than the clients wait. */
export async function whenCoordinatorIsReady<T>(
  join: () => Promise<T>,
  refusalOf: (error: unknown) => string | undefined,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await join();
    } catch (error) {
      if (tries === TRIES || !/COORDINATOR|GROUP_LOAD/.test(refusalOf(error) ?? '')) throw error;
      await setTimeout(WAIT_MS);
    }
  }
}
