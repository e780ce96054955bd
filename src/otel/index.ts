import { type MeterProvider, metrics, type TracerProvider, trace } from '@opentelemetry/api';
import type { ExternalOnce } from '../api.js';
import { OncewardError } from '../core/errors.js';
import { internalsOf } from '../internals.js';
import { requireFields } from '../operations/definition.js';
import { observeStatus } from './gauges.js';
import { OtelTracer } from './tracer.js';

export interface InstrumentOptions {
  /** Default: the global one. */
  tracerProvider?: TracerProvider | undefined;
  /** Default: the global one, which must be registered by now. */
  meterProvider?: MeterProvider | undefined;
  /** Puts keys, message ids and the texts of errors on spans. Errors can quote payloads. Default: false. */
  recordKeys?: boolean | undefined;
  /** Asks the store for parked counts and lag at each collection. One replica is enough for that. Default: true. */
  gauges?: boolean | undefined;
}

const SCOPE = 'onceward';

/** Gives an application spans and metrics, until it is closed or the returned function is called. */
export function instrument(once: Pick<ExternalOnce, 'name' | 'admin'>, options: InstrumentOptions = {}): () => void {
  const { tracers, closed } = internalsOf(once);
  requireFields('instrument', options, ['tracerProvider', 'meterProvider', 'recordKeys', 'gauges']);
  if (tracers.has(once.name)) throw new OncewardError('INVALID_OPTION', `'${once.name}' is instrumented already.`);
  const { tracerProvider = trace.getTracerProvider(), meterProvider = metrics.getMeterProvider() } = options;
  const meter = meterProvider.getMeter(SCOPE);
  const tracer = new OtelTracer(once.name, tracerProvider.getTracer(SCOPE), meter, options.recordKeys === true);
  tracers.set(once.name, tracer);
  const stopObserving = options.gauges === false ? undefined : observeStatus(once, meter);
  function stop(): void {
    if (tracers.get(once.name) === tracer) tracers.delete(once.name);
    stopObserving?.();
  }
  closed.addEventListener('abort', stop);
  return stop;
}
