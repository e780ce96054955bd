export const FAREWELL_MS = 5000;

/** Waits for last requests only as long as a broker that is still there would take. Never rejects. */
export function farewell(work: () => Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, FAREWELL_MS);
    const finish = (): void => {
      clearTimeout(timer);
      resolve();
    };
    (async () => work())().then(finish, finish);
  });
}
