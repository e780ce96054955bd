import { test } from 'vitest';

type Declare = (name: string, run: () => Promise<void>, timeout?: number) => void;

/** Declares a test only for adapters that have the capability. For the others there is nothing to skip. */
export const testIf = (hasCapability: boolean | undefined): Declare => (hasCapability ? test : () => {});
