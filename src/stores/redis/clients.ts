import { OncewardError } from '../../core/errors.js';

// Both libraries are described by their shape, so that users need only the types of the one that they have.

/** From `createClient` or `createCluster` of node-redis, or an ioredis `Redis` or `Cluster`. */
export type RedisClient = { readonly isOpen: boolean } | { readonly status: string };

/** A connection of our own, which neither reconnects nor sends a command twice, and adds no prefix to keys. */
export interface Line {
  send(...command: string[]): Promise<unknown>;
  close(): void;
}

/** All that the store needs of a client library. */
export interface Client {
  readonly isCluster: boolean;
  evaluate(sha: string, keys: string[], args: string[]): Promise<unknown>;
  /** Also loads it into the script cache of the node that it goes to. */
  evaluateSource(source: string, keys: string[], args: string[]): Promise<unknown>;
  /** A way to connect to each primary. */
  primaries(): Promise<(() => Promise<Line>)[]>;
  /** Returns a function that stops listening. */
  onError(listener: (error: unknown) => void): () => void;
}

interface Emitter {
  on(event: 'error', listener: (error: unknown) => void): unknown;
  off(event: 'error', listener: (error: unknown) => void): unknown;
  connect(): Promise<unknown>;
}

interface NodeRedis extends Emitter {
  readonly options: { socket?: object };
  readonly masters?: readonly object[];
  evalSha(sha: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  eval(source: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  nodeClient(node: object): NodeRedis | Promise<NodeRedis>;
  duplicate(overrides: object): NodeRedis;
  sendCommand(command: string[]): Promise<unknown>;
  readonly isOpen: boolean;
  destroy(): void;
}

interface IoRedis extends Emitter {
  readonly isCluster: boolean;
  call(command: string, args: (string | number)[]): Promise<unknown>;
  nodes(role: 'master'): IoRedis[];
  duplicate(overrides: object): IoRedis;
  disconnect(): void;
}

export function toClient(given: RedisClient): Client {
  const has = (method: string): boolean =>
    typeof (given as Record<string, unknown> | undefined)?.[method] === 'function';
  if (has('evalsha') && has('call')) return fromIoRedis(given as unknown as IoRedis);
  if (has('evalSha') && has('duplicate') && has('destroy')) return fromNodeRedis(given as unknown as NodeRedis);
  // The value is not shown, since it may be a URL with a password.
  throw new OncewardError(
    'INVALID_OPTION',
    'redisStore needs a client: createClient() or createCluster() of node-redis 5 or later, or an ioredis Redis or Cluster.',
  );
}

const ignore = (): void => {};

const listeningTo =
  (client: Emitter): Client['onError'] =>
  (listener) => {
    client.on('error', listener);
    return () => client.off('error', listener);
  };

async function connected(own: Emitter, line: Line): Promise<Line> {
  own.on('error', ignore);
  try {
    await own.connect();
    return line;
  } catch (error) {
    line.close();
    throw error;
  }
}

function fromNodeRedis(client: NodeRedis): Client {
  const isCluster = 'nodeClient' in client;
  async function connect(master: object | undefined): Promise<Line> {
    const node = master ? await client.nodeClient(master) : client;
    const socket = { ...node.options.socket, reconnectStrategy: false };
    const own = node.duplicate({ socket, commandOptions: { timeout: undefined }, clientSideCache: undefined });
    return connected(own, { send: (...command) => own.sendCommand(command), close: () => own.isOpen && own.destroy() });
  }
  return {
    isCluster,
    evaluate: (sha, keys, args) => client.evalSha(sha, { keys, arguments: args }),
    evaluateSource: (source, keys, args) => client.eval(source, { keys, arguments: args }),
    primaries: async () => (client.masters ?? [undefined]).map((master) => () => connect(master)),
    onError: listeningTo(client),
  };
}

function fromIoRedis(client: IoRedis): Client {
  const once = { lazyConnect: true, retryStrategy: null, autoResendUnfulfilledCommands: false };
  function connect(node: IoRedis): Promise<Line> {
    const own = node.duplicate({ ...once, keyPrefix: '', commandTimeout: undefined });
    return connected(own, { send: (name, ...args) => own.call(name as string, args), close: () => own.disconnect() });
  }
  return {
    isCluster: client.isCluster,
    evaluate: (sha, keys, args) => client.call('evalsha', [sha, keys.length, ...keys, ...args]),
    evaluateSource: (source, keys, args) => client.call('eval', [source, keys.length, ...keys, ...args]),
    primaries: async () => (client.isCluster ? client.nodes('master') : [client]).map((node) => () => connect(node)),
    onError: listeningTo(client),
  };
}
