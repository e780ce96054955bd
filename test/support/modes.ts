export const MODES = ['single', 'group', 'batch'];

/** The same handler in each mode. */
export function inMode(mode, { handle, ...definition }) {
  if (mode !== 'batch') return { ...definition, handle, group: mode === 'group' };
  const handleBatch = async (inputs, context) => {
    const values = [];
    for (const input of inputs) values.push(await handle(input, context));
    return values;
  };
  return { ...definition, handleBatch };
}
