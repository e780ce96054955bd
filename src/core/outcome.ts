import type { Rejection } from './errors.js';

export type Outcome<Value> =
  /** The handler ran now, and its writes have committed. */
  | { status: 'applied'; value: Value }
  /** It ran before; this is the value from then. */
  | { status: 'replayed'; value: Value }
  /** It threw `Rejection`, now or before. None of its writes were kept. */
  | { status: 'rejected'; rejection: Rejection; replayed: boolean }
  /** A guard found it superseded or already applied. */
  | { status: 'stale' }
  /** A guard awaits an earlier message. */
  | { status: 'early' }
  /** The key or the version was used before with another input, or a compare and swap was lost. */
  | { status: 'conflict' }
  /** An external call may or may not have happened. Unless it is `held` for an operator, calling again can settle it. */
  | { status: 'unknown'; held: boolean; cause: unknown }
  /** Another holder of the key was still at it after `wait`. */
  | { status: 'busy' };
