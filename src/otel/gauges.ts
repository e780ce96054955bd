import type { BatchObservableCallback, Meter } from '@opentelemetry/api';
import { OUTBOX_STATES, PARKED_STATES, RUN_STATES } from '../admin/status.js';
import type { ExternalOnce } from '../api.js';

/** Returns a function that stops. */
export function observeStatus({ name, admin }: Pick<ExternalOnce, 'name' | 'admin'>, meter: Meter): () => void {
  const gauge = (metric: string, unit: string, description: string) =>
    meter.createObservableGauge(`onceward.${metric}`, { unit, description });
  const gauges = {
    parked: gauge('parked.messages', '{message}', 'Messages that wait in the store'),
    runs: gauge('runs', '{run}', 'External calls and sagas that have not ended'),
    outbox: gauge('outbox.messages', '{message}', 'Outgoing messages that are not confirmed yet'),
    lag: gauge('outbox.lag', 's', 'The age of the oldest of those'),
    relays: gauge('outbox.relays', '{relay}', 'Relays that lead a set of topics'),
  };
  const application = { 'onceward.application': name };
  const inState = (state: string) => ({ ...application, 'onceward.state': state });

  // Every state is told each time, since the SDK repeats the last value of one that is left out.
  const observe: BatchObservableCallback = async (result) => {
    const { parked, runs, outbox } = await admin.status();
    for (const state of PARKED_STATES) result.observe(gauges.parked, parked[state], inState(state));
    for (const state of RUN_STATES) result.observe(gauges.runs, runs[state], inState(state));
    if (!outbox) return;
    for (const state of OUTBOX_STATES) result.observe(gauges.outbox, outbox[state], inState(state));
    result.observe(gauges.lag, outbox.lagMs / 1000, application);
    result.observe(gauges.relays, outbox.relays, application);
  };
  meter.addBatchObservableCallback(observe, Object.values(gauges));
  return () => meter.removeBatchObservableCallback(observe, Object.values(gauges));
}
