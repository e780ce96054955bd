import { describe } from 'vitest';
import { type Duration, durationMs } from '../../../core/options.js';

export interface SuiteOptions {
  /** When a test that hangs fails. None measures speed. Default: 3 minutes. */
  timeout?: Duration | undefined;
}

/** Tests listen to the events of the whole process, so they never run side by side, whatever Vitest's settings. */
export function section(name: string, { timeout = '3m' }: SuiteOptions, declare: () => void): void {
  describe(name, { timeout: durationMs('timeout', timeout), concurrent: false }, declare);
}
