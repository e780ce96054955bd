const ignore = () => {};

/** Loads only the library that is asked for, which keeps a worker's start short. `options` are that library's own. */
export async function redisClients({ library, url, isCluster = false }) {
  if (library === 'ioredis') {
    const { Cluster, Redis } = await import('ioredis');
    return (options = {}) => {
      const client = isCluster ? new Cluster([url], options) : new Redis(url, options);
      return { client: client.on('error', ignore), ready: Promise.resolve(), close: () => client.disconnect() };
    };
  }
  const { createClient, createCluster } = await import('redis');
  return (options = {}) => {
    const client = isCluster ? createCluster({ rootNodes: [{ url }], ...options }) : createClient({ url, ...options });
    const ready = client.on('error', ignore).connect();
    return { client, ready, close: () => ready.then(() => client.destroy()) };
  };
}
