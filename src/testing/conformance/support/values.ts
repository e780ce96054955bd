import type { StandardSchemaV1 } from '@standard-schema/spec';
import { expect } from 'vitest';
import type { MaybePromise } from '../../../core/in-order.js';
import type { Operation, Outcome } from '../../../index.js';

/** Fails the test if there is no such item. */
export function at<T>(items: readonly T[], index: number): T {
  return present(items.at(index), `item ${index} of ${items.length}`);
}

export function present<T>(value: T | undefined, what = 'a value'): T {
  return value ?? expect.unreachable(`Expected ${what}, and there is none.`);
}

/** The value of an outcome, or of a promise that has settled, if it has one. */
export function valueIn<T>(result: Outcome<T> | PromiseSettledResult<T>): T | undefined {
  return 'value' in result ? result.value : undefined;
}

/** Makes the calls at once. */
export const statuses = async <Input>(
  op: Operation<Input, unknown, unknown>,
  ...inputs: NoInfer<Input>[]
): Promise<string[]> => (await Promise.all(inputs.map((input) => op.attempt(input)))).map(({ status }) => status);

/** The schema of whatever `accepts` agrees to. It is asynchronous if that is. */
export function schemaOf<Input>(accepts: (input: Input) => MaybePromise<boolean>): StandardSchemaV1<Input> {
  function validate(given: unknown): MaybePromise<StandardSchemaV1.Result<Input>> {
    const value = given as Input;
    const result = (isAccepted: boolean) => (isAccepted ? { value } : { issues: [{ message: 'Not accepted' }] });
    const verdict = accepts(value);
    return typeof verdict === 'boolean' ? result(verdict) : Promise.resolve(verdict).then(result);
  }
  return { '~standard': { version: 1, vendor: 'onceward', validate } };
}
