import { createOnce } from 'onceward';
import { sqliteStore } from 'onceward/sqlite';

export const MIB = 1024 * 1024;
export const nestedJson = (levels, leaf = '0') => '['.repeat(levels) + leaf + ']'.repeat(levels);

/** Gives a check an application, and a table in which `write(tx)` leaves a row. */
export const withOnce = (limits, check) => async () => {
  const once = createOnce({ name: 'limits', store: sqliteStore(':memory:'), limits, logger: false, timeout: '2m' });
  await once.migrate();
  await once.transaction((tx) => void tx.exec('create table effects (n)'));
  const write = (tx) => void tx.exec('insert into effects values (1)');
  const written = () => once.transaction((tx) => tx.prepare('select count(*) n from effects').get().n);
  await check({ once, write, written }).finally(() => once.close());
};
