export { advanceTime } from './advance-time.js';
export { type CrashTestOptions, type CrashTestReport, crashTest } from './crash/crash-test.js';
export { CrashTestFailure } from './crash/failure.js';
export type { EmittedMessage } from './crash/footprints.js';
export type { Aftermath } from './crash/trial.js';
