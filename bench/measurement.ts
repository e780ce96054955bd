import { provider } from './provider.js';

export interface Measurement {
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
  peakMb: number;
  forgottenPerSecond: number;
  /** How far into its stream of messages it got. */
  sent: number;
  /** Calls that reached the provider. */
  charges: number;
}

export interface Timing {
  latencies: number[];
  elapsedMs: number;
  sent: number;
}

export function toMeasurement({ latencies, elapsedMs, sent }: Timing, count = latencies.length): Measurement {
  const peakMb = process.resourceUsage().maxRSS / 1024;
  const sorted = Float64Array.from(latencies).sort();
  // Negative where nothing was timed, since NaN does not survive the trip to the parent.
  const percentile = (share: number): number => sorted[Math.floor(sorted.length * share)] ?? -1;
  return {
    perSecond: (count * 1000) / elapsedMs,
    p50Ms: percentile(0.5),
    p99Ms: percentile(0.99),
    peakMb,
    forgottenPerSecond: 0,
    sent,
    charges: provider.charges,
  };
}
