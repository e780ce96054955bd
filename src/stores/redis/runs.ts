import { Batcher } from '../../core/batcher.js';
import type { Digest } from '../../core/digest.js';
import {
  BATCHING,
  type RunFinding,
  type RunReply,
  type RunRequest,
  type Runs,
  type StoredRun,
} from '../../core/runs.js';
import type { Client } from './clients.js';
import type { Inspector } from './inspector.js';
import { type Keys, SHARDS, shardOf } from './keys.js';
import { ANSWER_RUNS, LIST_RUNS, UPCOMING } from './runs-script.js';

/** One is answered while the next is made. With more, requests that trickle in would each go alone. */
const LANES = 2;
/** The server does nothing else while a script runs. */
const MOST_REQUESTS = 128;
const ID_LENGTH = 32;

export function redisRuns(client: Client, keys: Keys, inspector: Inspector): Runs {
  /** The shards that one script may touch. */
  const reaches = client.isCluster ? SHARDS.map((shard) => [shard]) : [SHARDS];
  const shardKeys = SHARDS.map((shard) => [keys.in(shard, 'runs'), keys.in(shard, 'due')]);

  async function send(requests: RunRequest[]): Promise<RunReply[]> {
    const byShard: number[][] = [];
    for (let index = 0; index < requests.length; index++) {
      const shard = shardOf((requests[index] as RunRequest).id);
      byShard[shard] ??= [];
      byShard[shard].push(index);
    }
    const names: string[] = [];
    const args: string[] = [];
    const order: number[] = [];
    byShard.forEach((indexes, shard) => {
      names.push(...(shardKeys[shard] as string[]));
      const lines: string[] = [];
      for (const index of indexes) {
        const request = requests[index] as RunRequest;
        names.push(keys.in(shard, request.id));
        lines.push(toLine(request));
        order.push(index);
      }
      args.push(lines.join(''));
    });
    const sentAt = performance.now();
    let lines: string[];
    try {
      lines = (await ANSWER_RUNS.run(client, names, args)).split('\n');
    } catch (error) {
      inspector.distrust(byShard.length - 1);
      throw error;
    }
    const now = Number(lines[0]);
    const replies = new Array<RunReply>(requests.length);
    order.forEach((index, line) => {
      replies[index] = toReply(requests[index] as RunRequest, lines[line + 1] as string, now, sentAt);
    });
    return replies;
  }

  // One for each node's share, so that a node that is down or slow holds up no other's keys.
  const batchers = reaches.map(() => new Batcher({ send, lanes: LANES, mostItems: MOST_REQUESTS, ...BATCHING }));
  const enqueue = (request: RunRequest): Promise<RunReply> =>
    (batchers[client.isCluster ? shardOf(request.id) : 0] as Batcher<RunRequest, RunReply>).add(request);

  return {
    request(request) {
      // Work that has begun is still written down on a server that has become unfit.
      const inspection =
        request.kind === 'open' || request.kind === 'read' ? inspector.pending(shardOf(request.id)) : undefined;
      return inspection ? inspection.then(() => enqueue(request)) : enqueue(request);
    },

    async upcoming(operation, limit) {
      const asked = reaches.map((shards) =>
        UPCOMING.runRepeatable(
          client,
          shards.map((shard) => keys.in(shard, 'due')),
          [String(operation), String(Math.ceil(limit / SHARDS.length))],
        ),
      );
      // Rejects only if no node answers.
      await Promise.any(asked).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
      const lines = (await Promise.all(asked.map((text) => text.catch(() => '')))).join('\n').split('\n');
      return lines
        .filter((line) => line !== '')
        .map((line) => ({ id: line.slice(-ID_LENGTH), inMs: Number.parseInt(line, 10) }))
        .sort((a, b) => a.inMs - b.inMs);
    },

    async list(after = '', limit) {
      for (const shard of SHARDS.slice(after ? shardOf(after) : 0)) {
        const text = await LIST_RUNS.runRepeatable(client, [keys.in(shard, 'runs')], [after, String(limit)]);
        const [now, ...lines] = text.split('\n');
        const runs = lines.map((line) => toRun(line.slice(0, ID_LENGTH), line.slice(ID_LENGTH)));
        if (runs.length > 0) return { runs, now: Number(now) };
      }
      return { runs: [], now: 0 };
    },
  };
}

/** Progress and results are JSON, which holds no line break. */
function toLine(request: RunRequest): string {
  const { id } = request;
  switch (request.kind) {
    case 'read':
      return `r${id}\n`;
    case 'open': {
      const { stamp, leaseMs, restMs, operation, progress } = request;
      return `u${id}  ${stamp} ${leaseMs} ${restMs === null ? ' ' : `${restMs} ${operation}`} ${progress}\n`;
    }
    case 'update': {
      const { expected, lapsedAt, stamp, leaseMs, restMs, operation, progress } = request;
      return `u${id}${expected} ${lapsedAt ?? ''} ${stamp} ${leaseMs ?? ''} ${restMs ?? ''} ${operation} ${progress ?? ''}\n`;
    }
    case 'finish': {
      const { expected, lapsedAt, keepMs, fingerprint, result } = request;
      return `f${id}${expected} ${lapsedAt ?? ''}  ${keepMs ?? ''}   ${fingerprint ?? ''} ${result ?? ''}\n`;
    }
    case 'free':
      return `x${id}${request.expected} ${request.lapsedAt ?? ''}     \n`;
  }
}

function toReply(request: RunRequest, line: string, now: number, sentAt: number): RunReply {
  switch (line[0]) {
    case 'w':
      return { kind: 'written', now, fence: Number(line.slice(1)), sentAt };
    case 'r':
      return { kind: 'run', now, ...toRun(request.id, line.slice(1)) };
    case 'd':
      return toRecord(line);
    default:
      // Nobody sees a key expire, so any record that is old enough may have.
      return { kind: 'nothing', horizon: request.kind === 'read' && request.keepMs ? now - request.keepMs : 0 };
  }
}

export function toRecord(text: string): RunFinding & { kind: 'record' } {
  const from = text.indexOf(' ') + 1;
  const space = text.indexOf(' ', from);
  const result = text.slice(space + 1);
  return { kind: 'record', fingerprint: text.slice(from, space) || null, result: result ? Buffer.from(result) : null };
}

function toRun(id: Digest, text: string): StoredRun {
  const head = text.split(' ', 4);
  const [stamp = '', startedAt, leasedUntil, due] = head;
  return {
    id,
    stamp,
    progress: text.slice(head.join(' ').length + 1),
    startedAt: Number(startedAt),
    leasedUntil: Number(leasedUntil),
    dueAt: due ? Number(due.split(':')[1]) : null,
  };
}
