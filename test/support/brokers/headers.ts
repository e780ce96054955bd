/** A test message's headers, on a broker where its id and time travel in them. */
export const wireHeaders = ({ id, timestamp, headers }, idHeader = 'onceward-id') => ({
  ...headers,
  ...(id && { [idHeader]: id }),
  ...(timestamp && { 'onceward-time': String(timestamp.getTime()) }),
});

export const inChunks = (items, size) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, index) => items.slice(index * size, (index + 1) * size));
