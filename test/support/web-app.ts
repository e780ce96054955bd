import { onTestFinished } from 'vitest';
import { setUp, sqliteHarness } from './databases.js';
import { headerOf } from './frameworks/shared.js';
import { send } from './http-client.js';

export const modeOptions = (effects) => (effects === 'atomic' ? { effects } : { effects, whenUnknown: 'hold' });

/**
 * An application whose handler has an effect, and then does what `respond` says. `effects()` counts those that last:
 * rows that have committed, or in external mode every run.
 */
export async function startApp(
  framework,
  mode,
  { respond, options, harness = sqliteHarness, onceOptions, ...more } = {},
) {
  const context = await setUp(harness, 'single', onceOptions);
  const runs = [];
  async function handle(handlerContext, request) {
    if (request.path === '/unguarded') return { text: 'free' };
    const number = runs.push(request);
    if (mode === 'atomic') await context.book(handlerContext.tx, number);
    return respond ? respond(handlerContext, request, number) : { status: 201, json: { number } };
  }
  const all = { ...modeOptions(mode), caller: (request) => headerOf(request, 'x-user'), ...options };
  const { url, close } = await framework.start({ once: context.once, options: all, handle, ...more });
  onTestFinished(close);
  return {
    ...context,
    origin: url,
    runs,
    send: (request) => send(url, request),
    effects: async () => (mode === 'atomic' ? (await context.ledger()).length : runs.length),
  };
}
