import { messageStream, type Workload } from '../workload.js';
import { chunksOf, loadBroker, type Queue } from './broker.js';

// In a process of its own, which is started with the path of Pulsar's native library.

const { queue, count, workload, seed }: { queue: Queue; count: number; workload: Workload; seed: number } = JSON.parse(
  process.argv[2] as string,
);
await (await loadBroker(queue)).fill(queue, chunksOf(count, messageStream(workload, seed)));
process.send?.('filled', () => process.exit());
