import { type Digest, digest } from '../../core/digest.js';
import { invalidOption } from '../../core/options.js';

/**
 * Stored format. Keys fall into sixteen shards by the first digit of their id, on one server as on a cluster, so that
 * data can move between the two. Shard n's hash tag has the slot 1024 n + 512, which spreads them evenly.
 */
const TAGS = '8yc mws pt6 4x6 8ha eoi 4mt 4i4 265 22u c0h 6zp gio 5f 6o2 6kr'.split(' ');

export const SHARDS: readonly number[] = TAGS.map((_, shard) => shard);

export const shardOf = (id: Digest): number => Number.parseInt(id[0] as string, 16);

export class Keys {
  readonly #starts: readonly string[];

  constructor(prefix = 'onceward:') {
    if (typeof prefix !== 'string' || !/^[^\p{Cc}\p{Cs}{}]{1,100}$/u.test(prefix)) {
      throw invalidOption('prefix', 'up to 100 printable characters, without { or }', prefix);
    }
    this.#starts = TAGS.map((tag) => `${prefix}{${tag}}:`);
  }

  /** A record's name is its id. */
  in(shard: number, name: string): string {
    return this.#starts[shard] + name;
  }

  /** An application's parked messages share a shard, so that one script can keep their lanes in order. */
  ofParked(application: string, name: string): string {
    const id = digest(application);
    return this.in(shardOf(id), `parked:${id}:${name}`);
  }
}
