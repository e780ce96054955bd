import { toMeasurement } from '../measurement.js';
import { DRAINERS, type Drain, intoQueue, type RelayAssignment } from './drainer.js';

const job: RelayAssignment = JSON.parse(process.argv[2] as string);
process.on('disconnect', () => process.exit());
const { module, usesRabbit } = DRAINERS[job.drainer];
const { drain }: { drain: Drain } = await import(module);
const timing = await (usesRabbit ? intoQueue(job.rabbitUrl, job.count, () => drain(job)) : drain(job));
process.send?.(toMeasurement(timing, job.count), () => process.exit());
