import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { loadBroker, type Queue } from './brokers/broker.js';
import { type Contender, type ContenderName, type Setting, startContender } from './contender.js';
import { type Timing, toMeasurement } from './measurement.js';
import { messageStream } from './workload.js';

// One contender in a process of its own, so that its memory and its JIT are its own too.

export interface Assignment {
  contender: ContenderName;
  setting: Setting;
  seed: number;
  inFlight: number;
  warmUpMs: number;
  measureMs: number;
  /** Consumes this many messages instead of making calls. The first fifth is the warm-up. */
  backlog?: (Queue & { count: number }) | undefined;
}

async function timeCalls(contender: Contender, job: Assignment): Promise<Timing> {
  const message = messageStream(job.setting.workload, job.seed);
  const latencies: number[] = [];
  const from = performance.now() + job.warmUpMs;
  const until = from + job.measureMs;
  let sent = 0;
  async function caller(): Promise<void> {
    for (let startedAt = performance.now(); startedAt < until; ) {
      await contender.call(message(sent++));
      const endedAt = performance.now();
      if (endedAt >= from && endedAt < until) latencies.push(endedAt - startedAt);
      startedAt = endedAt;
    }
  }
  await Promise.all(Array.from({ length: job.inFlight }, caller));
  return { latencies, elapsedMs: job.measureMs, sent };
}

async function timeBacklog(contender: Contender, backlog: Queue & { count: number }): Promise<Timing> {
  const timing: Timing = { latencies: [], elapsedMs: 0, sent: 0 };
  let from = 0;
  let onDrained = (): void => {};
  const drained = new Promise<void>((resolve) => {
    onDrained = resolve;
  });
  function onFinished(latencyMs: number): void {
    if (++timing.sent <= backlog.count / 5) from = performance.now();
    else timing.latencies.push(latencyMs);
    if (timing.sent < backlog.count) return;
    timing.elapsedMs = performance.now() - from;
    onDrained();
  }
  async function handle(body: string): Promise<void> {
    const startedAt = performance.now();
    await contender.call(JSON.parse(body));
    onFinished(performance.now() - startedAt);
  }
  const broker = await loadBroker(backlog);
  const stop = await (contender.consume?.(broker.source(backlog), backlog.prefetch, onFinished) ??
    broker.loop(backlog, handle));
  await drained;
  // The last acknowledgement is still to be sent.
  await setImmediate();
  await stop();
  return timing;
}

const job: Assignment = JSON.parse(process.argv[2] as string);
process.on('disconnect', () => process.exit());
const contender = await startContender(job.contender, job.setting);
process.send?.('ready');
await once(process, 'message');
const timing = await (job.backlog ? timeBacklog(contender, job.backlog) : timeCalls(contender, job));
await contender.settle?.();
const forgottenPerSecond = ((contender.forgotten?.() ?? 0) * 1000) / (job.warmUpMs + timing.elapsedMs);
const measurement = { ...toMeasurement(timing), forgottenPerSecond };
await contender.close();
process.send?.(measurement, () => process.exit());
