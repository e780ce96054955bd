import { test } from 'vitest';

/** Declares a test only for adapters that have the capability. For the others there is nothing to skip. */
export const testIf = (hasCapability: boolean) => (hasCapability ? test : () => {});
