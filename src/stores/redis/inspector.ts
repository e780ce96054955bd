import { OncewardError } from '../../core/errors.js';
import type { Weakness } from '../../core/oversight.js';
import type { Client, Line } from './clients.js';
import { type Keys, SHARDS } from './keys.js';
import { inTime, Script } from './script.js';

const FORMAT_VERSION = 1;
/** Settings can change, and a failover can bring a server with others. */
const TRUSTED_MS = 10_000;

/** It runs where its key is, so it finds each primary that holds any of ours. */
const INSPECT = new Script(`local version = redis.call('GET', KEYS[1]) or '${FORMAT_VERSION}'
if ARGV[1] == 'best-effort' then return version end
local info = redis.pcall('INFO', 'memory', 'persistence')
if type(info) ~= 'string' then return version .. ' hidden hidden' end
return version .. ' ' .. (string.match(info, 'maxmemory_policy:(%S+)') or 'hidden') .. ' ' .. (string.match(info, 'aof_enabled:(%d)') or 'hidden')`);

export type Durability = 'strict' | 'best-effort';

export const notDurable = (problem: string, cause?: unknown): OncewardError =>
  new OncewardError(
    'NOT_DURABLE',
    `${problem} To accept the risk, give redisStore \`durability: 'best-effort'\`.`,
    cause,
  );

/** Keeps new work off a server that could forget it. */
export class Inspector {
  readonly #client: Client;
  readonly #keys: Keys;
  readonly durability: Durability;
  readonly #trustedUntil = SHARDS.map(() => 0);
  readonly #inspections: (Promise<void> | undefined)[] = [];

  constructor(client: Client, keys: Keys, durability: Durability) {
    this.#client = client;
    this.#keys = keys;
    this.durability = durability;
  }

  /** Nothing if the shard's server has passed of late. */
  pending(shard: number): Promise<void> | undefined {
    const place = this.#client.isCluster ? shard : 0;
    if (performance.now() < (this.#trustedUntil[place] as number)) return undefined;
    this.#inspections[place] ??= this.#inspect(place).finally(() => {
      this.#inspections[place] = undefined;
    });
    return this.#inspections[place];
  }

  /** After a failure, the next answer may come from another server. Until one does, nothing new is sent. */
  distrust(shard: number): void {
    this.#trustedUntil[this.#client.isCluster ? shard : 0] = 0;
  }

  distrustAll(): void {
    this.#trustedUntil.fill(0);
  }

  async checkAll(): Promise<void> {
    this.distrustAll();
    await Promise.all(SHARDS.map((shard) => this.pending(shard)));
  }

  /** Whatever `durability` says. */
  async weakSettings(): Promise<Weakness[]> {
    const shards = this.#client.isCluster ? SHARDS : [0];
    const risks = (await Promise.all(shards.map((shard) => this.#risks(shard, 'strict')))).flat();
    const syncs = await Promise.all((await this.#client.primaries()).map(syncSettingOf));
    return [
      ...Array.from(new Set(risks), (message): Weakness => ({ level: 'problem', message })),
      ...[...new Set(syncs)].flatMap((setting) => WEAK_SYNCS[setting] ?? []),
    ];
  }

  async #inspect(shard: number): Promise<void> {
    const [risk] = await this.#risks(shard, this.durability);
    if (risk) throw notDurable(risk);
    this.#trustedUntil[shard] = performance.now() + TRUSTED_MS;
  }

  async #risks(shard: number, durability: Durability): Promise<string[]> {
    const report = await INSPECT.runRepeatable(this.#client, [this.#keys.in(shard, 'version')], [durability]);
    const [version, policy = 'noeviction', hasFile = '1'] = report.split(' ');
    if (Number(version) > FORMAT_VERSION) {
      throw new OncewardError(
        'SCHEMA_TOO_NEW',
        `onceward's keys are at version ${version}, and this release knows only ${FORMAT_VERSION}. Run \`npm update onceward\`.`,
      );
    }
    if (policy === 'hidden' || hasFile === 'hidden')
      return ['This Redis does not tell whether it keeps its keys. Allow INFO for this user.'];
    const evicts = `This Redis may evict keys (${policy}), and a call could then be made twice. Set maxmemory-policy to noeviction.`;
    const forgets =
      'This Redis forgets keys when it restarts, and a call could then be made twice. Set appendonly to yes.';
    return [...(policy === 'noeviction' ? [] : [evicts]), ...(hasFile === '1' ? [] : [forgets])];
  }
}

const WEAK_SYNCS: Record<string, Weakness> = {
  no: {
    level: 'problem',
    message: 'appendfsync is no, so a power loss can forget half a minute of keys. Set it to always.',
  },
  everysec: {
    level: 'warning',
    message: 'appendfsync is everysec, so a power loss can forget a second of keys. Set it to always.',
  },
  hidden: { level: 'warning', message: 'Make sure that appendfsync is always. This user may not read it.' },
};

async function syncSettingOf(connect: () => Promise<Line>): Promise<string> {
  const line = await inTime(connect());
  return inTime(readSyncSetting(line)).finally(() => line.close());
}

/** Hosted servers refuse CONFIG. The reply is a list or a map, depending on the protocol. */
export async function readSyncSetting(line: Line): Promise<string> {
  const reply = await line.send('CONFIG', 'GET', 'appendfsync').catch(() => ({}));
  return String(Object.values(reply as object).at(-1) ?? 'hidden');
}
