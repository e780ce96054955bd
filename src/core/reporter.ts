import { codeOf, messageOf, OncewardError } from './errors.js';
import { type Events, publish } from './events.js';

type LogMethod = (fields: object, message: string) => void;

/** The part of pino's interface that we use. */
export interface Logger {
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

function toStderr(level: string): LogMethod {
  return (fields, msg) => {
    console.error(JSON.stringify({ level, time: new Date(), name: 'onceward', msg, ...fields }));
  };
}

const stderrLogger: Logger = { info: toStderr('info'), warn: toStderr('warn'), error: toStderr('error') };

type Fields<Name extends keyof Events> = Omit<Events[Name], 'application'>;

/** Publishes what an operator should hear of, and logs it. Keys and payloads never reach the log. */
export class Reporter {
  readonly #application: string;
  readonly #logger: Logger | false;

  constructor(application: string, logger: Logger | false = stderrLogger) {
    this.#application = application;
    this.#logger = logger;
  }

  parked(event: Fields<'parked'>): void {
    publish('parked', { application: this.#application, ...event });
    this.#log('error', { ...event, error: kindOf(event.error) }, 'message parked; see once.admin.parked.show(id)');
  }

  deferred(event: Fields<'deferred'>): void {
    publish('deferred', { application: this.#application, ...event });
    // Those that only wait for their turn can be thousands.
    if (event.retryInMs !== undefined)
      this.#log('warn', { ...event, error: kindOf(event.error) }, 'message will be retried');
  }

  unparked(consumer: string, reason: string, error: unknown): void {
    const fields = { consumer, reason, error: describe(error) };
    this.#log('error', fields, 'message too large to park; it stays unacknowledged, and will be tried again');
  }

  unknown(event: Fields<'unknown'>): void {
    publish('unknown', { application: this.#application, ...event });
    const fields = { ...event, key: undefined, error: kindOf(event.error) };
    this.#log(event.held ? 'error' : 'warn', fields, 'outcome unknown; see once.admin.unknown.list()');
  }

  stalled(event: Fields<'stalled'>): void {
    publish('stalled', { application: this.#application, ...event });
    const fields = { ...event, key: undefined, error: kindOf(event.error) };
    this.#log('warn', fields, 'step will be retried; see once.admin.runs.list()');
  }

  overtaken(event: Fields<'overtaken'>): void {
    publish('overtaken', { application: this.#application, ...event });
    this.#log('warn', { ...event, key: undefined }, 'lost a lease, and another holder took over');
  }

  orphaned(event: Fields<'orphaned'>, idempotencyKey: string): void {
    publish('orphaned', { application: this.#application, ...event });
    const fields = { ...event, key: undefined, idempotencyKey };
    this.#log('error', fields, 'a call went through, but the store does not say so; check it at the other system');
  }

  refused(event: Fields<'refused'>): void {
    publish('refused', { application: this.#application, ...event });
    this.#log('error', { ...event, error: kindOf(event.error) }, 'message not sent; see once.admin.outbox.show(id)');
  }

  disconnected(event: Fields<'disconnected'>): void {
    publish('disconnected', { application: this.#application, ...event });
    this.#log('warn', { ...event, error: describe(event.error) }, `lost the connection to the ${event.from}`);
  }

  reconnected(event: Fields<'reconnected'>): void {
    publish('reconnected', { application: this.#application, ...event });
    this.#log('info', event, `reconnected to the ${event.to}`);
  }

  pruned(records: number): void {
    publish('pruned', { application: this.#application, records });
  }

  cleanupFailed(error: unknown): void {
    this.#log('warn', { error: describe(error) }, 'clean-up failed and will be tried again');
  }

  recoveryFailed(operation: string, error: unknown): void {
    this.#log('warn', { operation, error: describe(error) }, 'cannot finish abandoned runs, and will try again');
  }

  requestFailed(error: unknown): void {
    this.#log('error', { error: kindOf(error) }, 'a request could not be settled; see the failure event');
  }

  sourceTroubled(consumer: string, error: unknown): void {
    this.#log('warn', { consumer, error: describe(error) }, 'trouble at the broker');
  }

  sourceFailed(consumer: string, error: unknown): void {
    this.#log('error', { consumer, error: kindOf(error) }, 'the source failed; see consumer.done');
  }

  #log(level: keyof Logger, fields: object, message: string): void {
    try {
      if (this.#logger) this.#logger[level]({ application: this.#application, ...fields }, message);
    } catch {
      // A broken logger must not come between a commit and its acknowledgement.
    }
  }
}

/** Parsers, schemas and databases quote the data that they refuse, so a message's own error is logged without text. */
function kindOf(error: unknown): object | undefined {
  return error instanceof Error ? { name: error.name, code: codeOf(error) } : undefined;
}

function describe(error: unknown): object {
  const code = error instanceof OncewardError ? (codeOf(error.cause) ?? error.code) : codeOf(error);
  return { code, message: messageOf(error) };
}
