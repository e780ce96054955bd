import { digest, joinParts } from '../core/digest.js';
import { hasCode, OncewardError } from '../core/errors.js';
import { andThen, type MaybePromise } from '../core/in-order.js';
import { decodeBody } from '../core/json.js';
import { type Limits, limitExceeded } from '../core/limits.js';
import type { ConsumerName, ParkReason } from '../core/parking.js';
import type { Envelope } from '../core/source.js';
import { tracers } from '../core/tracing.js';
import type { Dispatcher } from '../operations/dispatcher.js';
import { guessGate, type Identified, identify } from '../operations/identify.js';
import type { Job } from './job.js';
import type { Settings } from './options.js';

/** One operation for every message, or a function that picks one. */
export type Target = Dispatcher | ((message: unknown, delivery: Envelope) => Dispatcher | undefined);

/** Gives a job its task, or else the obstacle that keeps it from having one. */
export class Reader {
  readonly #name: ConsumerName;
  readonly #source: string;
  readonly #target: Target;
  readonly #decode: Settings['decode'];
  readonly #limits: Limits;

  constructor(name: ConsumerName, source: string, target: Target, decode: Settings['decode'], limits: Limits) {
    this.#name = name;
    this.#source = source;
    this.#target = target;
    this.#decode = decode;
    this.#limits = limits;
  }

  /** Never throws or rejects. */
  read(job: Job): MaybePromise<Job> {
    const { application, consumer } = this.#name;
    const trace = tracers.get(application)?.delivery(this.#source, consumer, job.message.envelope);
    if (!trace) return this.#read(job);
    const { release } = job;
    job.trace = trace;
    job.release = (isSettled) => {
      trace.end();
      release(isSettled);
    };
    return trace.within(() => this.#read(job));
  }

  #read(job: Job): MaybePromise<Job> {
    const { envelope, body } = job.message;
    let stage: ParkReason = 'undecodable';
    let operation = job.leased?.detail.operation;
    let meantFor = typeof this.#target === 'function' ? undefined : this.#target;
    let decoded: unknown;
    const refuse = (error: unknown): Job => {
      const gate = meantFor && guessGate(meantFor.spec, decoded, envelope);
      job.obstacle = { reason: reasonFor(error, stage), error, operation, gate };
      return job;
    };
    try {
      if (body.byteLength > this.#limits.inputBytes) throw limitExceeded('The message', 'inputBytes', this.#limits);
      // A decoder of the user's could write to its argument, and these bytes may yet be parked.
      const bytes = this.#decode === decodeBody ? (body as Buffer) : Buffer.from(body);
      const reading = andThen(this.#decode(bytes, envelope), (message) => {
        stage = 'unroutable';
        meantFor = undefined;
        const picked = this.#route(message, envelope, operation);
        [meantFor, decoded] = [picked, message];
        operation = picked.spec.name;
        stage = 'invalid';
        return andThen(identify(picked.spec, message, envelope), (subject) => this.#assign(job, picked, subject));
      });
      return reading instanceof Promise ? reading.catch(refuse) : reading;
    } catch (error) {
      return refuse(error);
    }
  }

  #route(message: unknown, envelope: Envelope, parkedFor: string | undefined): Dispatcher {
    const target = this.#target;
    if (typeof target === 'function') {
      const picked = target(message, envelope);
      if (picked) return picked;
      throw new OncewardError('INVALID_INPUT', 'The routing function picked no operation for this message.');
    }
    if (parkedFor === undefined || parkedFor === target.spec.name) return target;
    throw new OncewardError(
      'INVALID_INPUT',
      `This message was parked for '${parkedFor}', but its consumer now runs '${target.spec.name}'. Give different consumers different names; to run it all the same, pass consume() a routing function.`,
    );
  }

  #assign(job: Job, operation: Dispatcher, subject: Identified): Job {
    const { application, consumer } = this.#name;
    // A sequence that starts wherever it is first seen cannot tell that a failed message came before the next.
    const { gate } = subject;
    const openStream = gate?.rule.kind === 'sequence' && gate.rule.origin === null ? gate.id : undefined;
    const within = subject.orderBy ? ['order', ...subject.orderBy] : ['key', openStream ?? subject.id];
    const lane = job.leased?.lane ?? digest(joinParts([application, consumer, ...within]));
    job.task = { operation, subject, lane };
    return job;
  }
}

function reasonFor(error: unknown, stage: ParkReason): ParkReason {
  if (hasCode(error, 'LIMIT_EXCEEDED')) return 'oversized';
  return hasCode(error, 'INVALID_KEY') ? 'keyless' : stage;
}
