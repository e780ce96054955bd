import type { AddressInfo } from 'node:net';
import { createOnce, type Once } from 'onceward';
import { type Setting, startContender } from '../contender.js';
import { openStore } from '../contenders/onceward-external.js';
import { bookOne, receipt } from '../handlers.js';
import { provider } from '../provider.js';
import { FRAMEWORKS, type Route } from './frameworks.js';

const setting: Setting = JSON.parse(process.argv[2] as string);

async function ownRoute(): Promise<Route> {
  const [store] = await openStore(setting);
  const once = createOnce({ name: 'bench', store }) as unknown as Once<unknown>;
  await once.migrate();
  const caller = (): string => 'ann';
  if (setting.database.startsWith('redis:')) {
    const options = { effects: 'external', whenUnknown: 'retry', caller } as const;
    return {
      guard: { once, options },
      handle: (message, { idempotencyKey }) => provider.charge(message, idempotencyKey),
    };
  }
  return {
    guard: { once, options: { effects: 'atomic', caller } },
    handle: (message, { tx }) => bookOne(tx, message).then(() => receipt(message)),
  };
}

async function rivalRoute(rival: NonNullable<Setting['rival']>): Promise<Route> {
  const { call } = await startContender(rival, {
    database: setting.database,
    workload: { ...setting.workload, returnsValue: true },
  });
  return { guard: undefined, handle: async (message) => (await call(message)) ?? {} };
}

const server = await FRAMEWORKS[setting.framework ?? 'node'](
  await (setting.rival ? rivalRoute(setting.rival) : ownRoute()),
);
server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('message', () => process.send?.(provider.charges)).on('disconnect', () => process.exit());
