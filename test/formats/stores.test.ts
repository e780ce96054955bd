import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { STORES } from './dumps.js';
import { aged, application, readFixture, STORIES, VERSIONS, writeFixture } from './fixtures.js';

/** Loads a fixture into an empty database, migrates that, and opens each of its stories. */
function opens(store, names, fixture) {
  let database = {};
  let notes = {};

  beforeAll(async () => {
    const loaded = aged(await fixture());
    notes = loaded.notes.stories;
    database = await store.create();
    await database.load(loaded.dump);
    const { once, close } = application(database, store);
    await once.migrate().finally(close);
  });
  afterAll(() => database.drop?.());

  for (const name of names) {
    test.concurrent(name, async (context) => {
      const app = application(database, store);
      context.onTestFinished(app.close);
      await STORIES[name].open(app, notes[name]);
    });
  }
  return () => database;
}

for (const [kind, store] of Object.entries(STORES)) {
  for (const version of VERSIONS) {
    describe(`${version} on ${kind}`, () => {
      const notes = readFixture(version, `${kind}.notes.json`);
      const fixture = () => ({ dump: readFixture(version, store.file), notes });
      const migrated = opens(store, Object.keys(JSON.parse(notes).stories), fixture);

      if (!store.hasTransactions) return;
      test('its schema, once migrated, is that of a new database', async () => {
        const fresh = await store.create();
        onTestFinished(fresh.drop);
        const { once, close } = application(fresh, store);
        await once.migrate().finally(close);
        expect(await migrated().schema()).toEqual(await fresh.schema());
      });
    });
  }
}

// So that the next version's folder can be written when it is needed.
describe('a fixture written today', () => {
  opens(STORES.sqlite, Object.keys(STORIES), () => writeFixture('sqlite'));
});

test('the first version is there', () => expect(VERSIONS[0]).toBe('v1'));
