import type { HandlerContext, Mode } from '../../../operations/definition.js';

export type { Mode };

export const MODES: readonly Mode[] = ['single', 'group', 'batch'];

export type Handler<Input> = (input: Input, context: HandlerContext<unknown>) => unknown;

/** The same handler in each mode. */
export function inMode<Input>(mode: Mode, { handle, ...definition }: { handle: Handler<Input> }): object {
  if (mode !== 'batch') return { ...definition, handle, group: mode === 'group' };
  const handleBatch = async (inputs: Input[], context: HandlerContext<unknown>): Promise<unknown[]> => {
    const values = [];
    for (const input of inputs) values.push(await handle(input, context));
    return values;
  };
  return { ...definition, handleBatch };
}
