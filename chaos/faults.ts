import { setTimeout } from 'node:timers/promises';
import { Random } from '../src/testing/random.js';
import type { Provider } from './provider.js';
import type { Replica } from './replica.js';
import type { Server } from './server.js';

export interface Targets {
  readonly replicas: readonly Replica[];
  readonly database: Server;
  readonly broker: Server;
  readonly provider: Provider;
}

interface Fault {
  readonly name: string;
  /** How many of it are in each deck. */
  readonly cards: number;
  /** No target has two faults at once. Default: a replica. */
  readonly target?: 'database' | 'broker' | 'provider';
  /** Resolves when it is over. */
  strike(targets: Targets, replica: Replica, lastsMs: number): unknown;
}

const LONGEST_MS = 6000;
const LOOK_MS = 100;
const REPLIES_LOST = 5;

const restart = (target: 'database' | 'broker'): Fault => ({
  name: `${target} restart`,
  cards: 1,
  target,
  strike: (targets) => targets[target].crash().then(targets[target].start),
});

const cut = (link: 'database' | 'broker'): Fault => ({
  name: `cut ${link} connections`,
  cards: 3,
  strike: (_, { links }) => links[link].cutAll(),
});

/** Both ends go on sending for a while, and neither is heard. */
const silence = (link: 'database' | 'broker'): Fault => ({
  name: `silent ${link} link`,
  cards: 2,
  async strike(_, { links }, lastsMs) {
    links[link].set('silent');
    await setTimeout(lastsMs / 2);
    links[link].set('up');
  },
});

const FAULTS: readonly Fault[] = [
  { name: 'SIGKILL', cards: 6, strike: (_, replica) => replica.signal('SIGKILL') },
  {
    name: 'SIGSTOP',
    cards: 5,
    async strike(_, replica, lastsMs) {
      replica.signal('SIGSTOP');
      await setTimeout(lastsMs);
      replica.signal('SIGCONT');
    },
  },
  {
    name: 'lost commit replies',
    cards: 6,
    strike: (_, replica) => replica.commitReplies.lose(REPLIES_LOST),
  },
  {
    name: 'lost provider replies',
    cards: 2,
    target: 'provider',
    strike: ({ provider }) => provider.replies.lose(REPLIES_LOST),
  },
  ...(['database', 'broker'] as const).flatMap((server) => [cut(server), silence(server), restart(server)]),
];

/** One of each kind comes first, so that a short run has them all. */
function* dealt(random: Random): Generator<Fault, never> {
  yield* random.shuffled(FAULTS);
  while (true) yield* random.shuffled(FAULTS.flatMap((fault) => Array<Fault>(fault.cards).fill(fault)));
}

/** Faults overlap, and go on until each kind has struck. Resolves with their counts once the last is over. */
export async function strike(
  targets: Targets,
  { seconds, gap, seed }: { seconds: number; gap: number; seed: number },
  onStrike: (description: string) => void,
): Promise<Map<string, number>> {
  const endsAt = performance.now() + seconds * 1000;
  const random = new Random(`faults ${seed}`);
  const struck = new Map<string, number>();
  const underWay = new Map<unknown, Promise<unknown>>();
  for (const fault of dealt(random)) {
    const [gapMs, lastsMs] = [random.below(2 * gap + 1), random.below(LONGEST_MS)];
    const candidates = random.shuffled(targets.replicas);
    await setTimeout(gapMs);
    if (performance.now() > endsAt && struck.size === FAULTS.length) break;
    let replica: Replica | undefined;
    // Waited for, so that a seed gives the same faults on a machine of any speed.
    while (fault.target ? underWay.has(fault.target) : !replica?.isReady) {
      replica = candidates.find((each) => each.isReady && !underWay.has(each));
      if (fault.target || !replica) await setTimeout(LOOK_MS);
    }
    const target = fault.target ?? replica;
    onStrike(fault.target ? fault.name : `${fault.name}: ${replica?.name}`);
    struck.set(fault.name, (struck.get(fault.name) ?? 0) + 1);
    underWay.set(
      target,
      Promise.resolve(fault.strike(targets, replica as Replica, lastsMs)).then(() => underWay.delete(target)),
    );
  }
  await Promise.all(underWay.values());
  return struck;
}
