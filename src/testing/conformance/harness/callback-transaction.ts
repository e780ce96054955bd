import type { OwnTransaction } from './harness.js';

/** A harness's `begin`, for a library whose transaction lasts as long as a callback. */
export function callbackTransaction<Tx>(
  run: (work: (tx: Tx) => Promise<void>) => Promise<unknown>,
): Promise<OwnTransaction<Tx>> {
  return new Promise((resolve, reject) => {
    const running: Promise<unknown> = run(
      (tx) =>
        new Promise((commit, rollBack) => {
          let isOver = false;
          async function end(how: string): Promise<void> {
            if (isOver) return;
            isOver = true;
            if (how === 'commit') commit();
            else rollBack(new Error('rolled back'));
            await (how === 'commit' ? running : running.catch(() => {}));
          }
          resolve({ tx, end });
        }),
    );
    running.catch(reject);
  });
}
