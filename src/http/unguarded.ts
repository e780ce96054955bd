import { OncewardError } from '../core/errors.js';

/** The context that a wrapped handler gets for a request which is not guarded. Using it says why it is empty. */
export const UNGUARDED = Object.defineProperties(
  {},
  Object.fromEntries(
    ['tx', 'emit', 'idempotencyKey', 'fence', 'signal', 'noEffect'].map((name) => {
      const get = (): never => {
        throw new OncewardError(
          'INVALID_OPTION',
          `This request is not guarded, so it has no ${name}. Add its method to \`methods\`.`,
        );
      };
      return [name, { get }];
    }),
  ),
) as never;
