import { createOnce } from 'onceward';
import type { Contender, ContenderFactory, Setting } from '../contender.js';
import { type Library, type LibraryName, loadLibrary } from '../libraries/library.js';
import type { Message } from '../workload.js';

async function byHand<Tx>({ transaction, claim, bookOne, close }: Library<Tx>): Promise<Contender> {
  return {
    call: (message) =>
      transaction(async (tx) => {
        if (await claim(tx, message.id)) await bookOne(tx, message);
      }),
    close: async () => void (await close()),
  };
}

async function withOnceward<Tx>(library: Library<Tx>, mode: Setting['mode']): Promise<Contender> {
  const once = createOnce({ name: 'bench', store: library.store(), cleanup: '1s' });
  await once.migrate();
  const identity = { key: ({ id }: Message) => id, orderBy: ({ account }: Message) => account };
  const debit =
    mode === 'batch'
      ? once.atomic('debit', {
          ...identity,
          handleBatch: async (messages, { tx }) => void (await library.bookMany(tx, messages)),
        })
      : once.atomic('debit', {
          ...identity,
          group: mode === 'group',
          handle: async (message, { tx }) => void (await library.bookOne(tx, message)),
        });
  return { call: debit.attempt, close: async () => void (await once.close().then(library.close)) };
}

export const start: ContenderFactory = async ({ database, library: name, mode, rival }) =>
  (await loadLibrary(name as LibraryName))(database, (library) =>
    rival ? byHand(library) : withOnceward(library, mode),
  );
