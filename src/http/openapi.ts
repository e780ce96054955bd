import ms from 'ms';
import { resolveLimits } from '../core/limits.js';
import { resolveTiming, type Timing } from '../operations/definition.js';
import { PROBLEMS, type ProblemName, problemType } from './problems.js';

export interface OpenApiOptions extends Pick<Timing, 'keep'> {
  required?: boolean | undefined;
  /** If you have changed `limits.httpKeyLength`. */
  keyLength?: number | undefined;
}

export interface OpenApiFragment {
  /** Merge each of these into the document's `components`. */
  components: Record<'parameters' | 'headers' | 'responses' | 'schemas', Record<string, object>>;
  /** Add these to each guarded operation. */
  parameters: { $ref: string }[];
  responses: Record<string, { $ref: string }>;
  /** Add these to the `headers` of its own responses. */
  headers: Record<string, { $ref: string }>;
}

const ref = (path: string): { $ref: string } => ({ $ref: `#/components/${path}` });

/** The header, our own responses and the retention, in OpenAPI 3.1. Give it the same options as the guard. */
export function openApiFragment({ keep, required = true, keyLength }: OpenApiOptions = {}): OpenApiFragment {
  const { keepMs } = resolveTiming({ keep });
  const names = Object.keys(PROBLEMS) as ProblemName[];
  const statuses = [...new Set(names.map((name) => PROBLEMS[name].status))];

  function response(status: number): object {
    const own = names.filter((name) => PROBLEMS[name].status === status);
    const retryAfter = {
      'Retry-After': { description: 'Seconds until it is worth sending again.', schema: { type: 'integer' } },
    };
    return {
      description: own.map((name) => `- \`${problemType(name)}\`: ${PROBLEMS[name].title}.`).join('\n'),
      ...(own.some((name) => 'retryAfter' in PROBLEMS[name]) && { headers: retryAfter }),
      content: { 'application/problem+json': { schema: ref('schemas/IdempotencyProblem') } },
    };
  }

  // Rounded to its largest unit, so it is only used where that is exact.
  const shown =
    keepMs && (ms(ms(keepMs) as ms.StringValue) === keepMs ? ms(keepMs, { long: true }) : `${keepMs / 1000} seconds`);
  const text = { type: 'string' };
  return {
    components: {
      parameters: {
        IdempotencyKey: {
          name: 'Idempotency-Key',
          in: 'header',
          required,
          description: `A new unique value for each action, such as a UUID, and the same one for each retry of it. It may be quoted. A repeat gets the first answer again. Keys belong to the caller, and are remembered ${shown ? `for at least ${shown}` : 'for good'}.`,
          schema: {
            ...text,
            minLength: 1,
            maxLength: resolveLimits(keyLength ? { httpKeyLength: keyLength } : {}).httpKeyLength,
          },
        },
      },
      headers: {
        IdempotentReplayed: {
          description: 'Set on the kept answer to an earlier request.',
          schema: { ...text, const: 'true' },
        },
      },
      responses: Object.fromEntries(statuses.map((status) => [`Idempotency${status}`, response(status)])),
      schemas: {
        IdempotencyProblem: {
          type: 'object',
          required: ['type', 'title', 'status', 'detail'],
          properties: {
            type: { ...text, enum: names.map(problemType) },
            title: text,
            status: { type: 'integer' },
            detail: text,
          },
        },
      },
    },
    parameters: [ref('parameters/IdempotencyKey')],
    responses: Object.fromEntries(statuses.map((status) => [status, ref(`responses/Idempotency${status}`)])),
    headers: { 'Idempotent-Replayed': ref('headers/IdempotentReplayed') },
  };
}
