interface Member {
  readonly id: string;
  readonly topics: readonly string[];
}

/**
 * Round robin among the members that subscribe to each topic. Both clients' own assigners deal out only the leader's
 * topics, and to everybody, so that with differing subscriptions some partitions would never be read.
 */
export function assignPartitions(
  members: readonly Member[],
  countOf: (topic: string) => number,
): Map<string, Map<string, number[]>> {
  const shares = new Map(members.map(({ id }) => [id, new Map<string, number[]>()]));
  let turn = 0;
  for (const topic of [...new Set(members.flatMap(({ topics }) => topics))].sort()) {
    const takers = members.flatMap(({ id, topics }) => (topics.includes(topic) ? id : [])).sort();
    for (let partition = 0; partition < countOf(topic); partition++) {
      const share = shares.get(takers[turn++ % takers.length] as string);
      share?.set(topic, [...(share.get(topic) ?? []), partition]);
    }
  }
  return shares;
}
