/** A sleep that can be cut short. A ring while nobody sleeps ends the next sleep, so none is missed. */
export class Alarm {
  #hasRung = false;
  #wake: (() => void) | undefined;

  get hasRung(): boolean {
    return this.#hasRung;
  }

  ring(): void {
    this.#hasRung = true;
    this.#wake?.();
  }

  /** Call it just before looking at whatever a ring stands for. */
  reset(): void {
    this.#hasRung = false;
  }

  async sleep(delayMs: number): Promise<void> {
    if (delayMs <= 0 || this.#hasRung) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, delayMs);
      this.#wake = resolve;
    });
    this.#wake = undefined;
    clearTimeout(timer);
  }
}
