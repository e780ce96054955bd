const LEAST_DELETIONS = 256;

/**
 * A Map for entries that come and go all the time. Once a plain Map has reached V8's old generation, every table
 * that it outgrows stays there with what it held, and so each entry survives until a full collection. Moving to a
 * new Map now and then lets them die young.
 */
export class ChurnMap<K, V> {
  #map = new Map<K, V>();
  #deletions = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: K): V | undefined {
    return this.#map.get(key);
  }

  set(key: K, value: V): void {
    this.#map.set(key, value);
  }

  delete(key: K): boolean {
    const wasThere = this.#map.delete(key);
    if (++this.#deletions > LEAST_DELETIONS + this.#map.size) {
      this.#map = new Map(this.#map);
      this.#deletions = 0;
    }
    return wasThere;
  }

  /** In the order of insertion. While iterating, change nothing but the current entry. */
  entries(): IterableIterator<[K, V]> {
    return this.#map.entries();
  }
}
