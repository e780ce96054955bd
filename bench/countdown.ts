/** `reached` resolves at the `count`th tick. */
export function countdown(count: number): { tick(): void; reached: Promise<void> } {
  let left = count;
  let reach = (): void => {};
  const reached = new Promise<void>((resolve) => {
    reach = resolve;
  });
  return { tick: () => void (--left === 0 && reach()), reached };
}
