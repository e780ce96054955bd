/** Runs `work` at intervals, never two at once, until the returned function is called. */
export function repeat(everyMs: number, work: () => unknown, onError: (error: unknown) => void): () => void {
  let isWorking = false;
  const timer = setInterval(async () => {
    if (isWorking) return;
    isWorking = true;
    try {
      await work();
    } catch (error) {
      onError(error);
    }
    isWorking = false;
  }, everyMs);
  return () => clearInterval(timer);
}
