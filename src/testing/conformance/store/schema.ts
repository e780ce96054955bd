import { expect, onTestFinished, test } from 'vitest';
import { createOnce } from '../../../index.js';
import type { StoreHarness, StoreOptions, TestDatabase } from '../harness/harness.js';
import { testIf } from '../support/capabilities.js';
import { at } from '../support/values.js';
import { coded, range } from '../support/waiting.js';

export function schemaSuite(harness: StoreHarness): void {
  function application(db: TestDatabase, options?: StoreOptions) {
    const once = createOnce({ name: 'shop', store: db.store(options), logger: false });
    onTestFinished(() => once.close());
    return { once, op: once.atomic('op', { key: (id: string) => id, handle: () => {} }) };
  }

  test('missing tables give an error that says what to run, until they are there', async () => {
    const { once, op } = application(await harness.create());
    const missing = { ...coded('SCHEMA_MISSING'), message: expect.stringContaining('once.migrate()') };
    await expect(op('a')).rejects.toMatchObject(missing);
    await expect(once.consume([], op)).rejects.toMatchObject(missing);
    await expect(once.admin.parked.list()).rejects.toMatchObject(missing);
    await once.migrate();
    expect((await op.attempt('a')).status).toBe('applied');
  });

  test('eight replicas migrate at once, and traffic flows', async () => {
    const db = await harness.create();
    const outcomes = await Promise.all(
      range(8).map(async () => {
        const { once, op } = application(db);
        await once.migrate();
        return (await op.attempt('a')).status;
      }),
    );
    expect(outcomes.sort()).toEqual(['applied', ...Array(7).fill('replayed')]);
  });

  test('newer tables are refused', async () => {
    const db = await harness.create();
    await application(db).once.migrate();
    await db.rows.insert(undefined, 'onceward_migrations', { version: 99 });
    const { once, op } = application(db);
    const tooNew = { ...coded('SCHEMA_TOO_NEW'), message: expect.stringContaining('npm update onceward') };
    await expect(op('a')).rejects.toMatchObject(tooNew);
    await expect(once.migrate()).rejects.toMatchObject(tooNew);
  });

  testIf(harness.capabilities.sql)('the printed SQL does what migrate does', async () => {
    const db = await harness.create();
    const { once, op } = application(db);
    await db.script(once.migrationSql());
    expect((await op.attempt('a')).status).toBe('applied');
    await once.migrate();
    const { version } = at(await db.outside('select max(version) as version from onceward_migrations'), 0);
    expect(once.migrationSql({ from: Number(version) })).toBe('');
    expect(() => once.migrationSql({ from: Number(version) + 1 })).toThrow('from must be a version');
  });

  test('a prefix gives tables of their own', async () => {
    const db = await harness.create();
    for (const prefix of ['one_', 'two_']) {
      const { once, op } = application(db, { prefix });
      await once.migrate();
      expect((await op.attempt('a')).status).toBe('applied');
      expect(await db.rows.count(`${prefix}records`)).toBe(1);
    }
    expect(() => db.store({ prefix: 'x; drop table y' })).toThrow('prefix must be');
  });
}
