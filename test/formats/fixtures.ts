import { readdirSync, readFileSync } from 'node:fs';
import { createOnce, NoEffect, Rejection } from 'onceward';
import { signal } from '../support/waiting.js';
import { STORES } from './dumps.js';
import { guards } from './stories/guards.js';
import { outbox } from './stories/outbox.js';
import { parked } from './stories/parked.js';
import { records } from './stories/records.js';
import { requests } from './stories/requests.js';
import { runs } from './stories/runs.js';

// A story's `write` leaves data through the public API, and returns notes of what differs each time, such as random
// ids. Its `open` gets those notes, and proves on the loaded fixture that the data is whole. Stories share nothing but
// the database. `open` must hold for every version that has the story, so give new data a new story.
export const STORIES = { ...records, ...requests, ...guards, ...parked, ...outbox, ...runs };

export const folderOf = (version) => new URL(`${version}/`, import.meta.url);
export const readFixture = (version, file) => readFileSync(new URL(file, folderOf(version)), 'utf8');

/** Oldest first. */
export const VERSIONS = readdirSync(new URL('.', import.meta.url))
  .filter((name) => /^v\d+$/.test(name))
  .sort((a, b) => a.slice(1) - b.slice(1));

/** A process of the application. `define` makes an atomic operation, or where there are none an external one. */
export function application(database, { hasTransactions }) {
  const all = [];
  function replica(options = {}) {
    const quiet = { logger: false, cleanup: false, counts: false };
    all.push(createOnce({ name: 'café', store: database.store(), ...quiet, ...options }));
    return all.at(-1);
  }
  const once = replica();
  function define(name, { handle, ...definition }, on = once) {
    if (hasTransactions) return on.atomic(name, { ...definition, handle });
    async function call(input) {
      try {
        return await handle(input);
      } catch (error) {
        throw error instanceof Rejection ? error : new NoEffect(error);
      }
    }
    return on.external(name, { ...definition, call, whenUnknown: 'hold' });
  }
  return { once, replica, define, hasTransactions, close: () => Promise.all(all.map((each) => each.close())) };
}

/** Plays every story on an empty database, and dumps it as a death would leave it: with work in hand. */
export async function writeFixture(kind) {
  const store = STORES[kind];
  const database = await store.create();
  const app = application(database, store);
  const dumped = signal();
  /** Resolves once `start` has come to its `hang`, which lasts until after the dump. */
  const dieIn = (start) =>
    new Promise((resolve, reject) => {
      function hang(note) {
        resolve(note);
        return dumped.then(() => Promise.reject(new Error('The fixture has been written.')));
      }
      start(hang).catch(reject);
    });
  try {
    await app.once.migrate();
    const notes = { writtenAt: Date.now(), stories: {} };
    for (const [name, { write, needsTransactions }] of Object.entries(STORIES))
      if (store.hasTransactions || !needsTransactions) notes.stories[name] = (await write({ ...app, dieIn })) ?? {};
    return { dump: await database.dump(app.once), notes: `${JSON.stringify(notes, null, 2)}\n` };
  } finally {
    dumped.fire();
    await app.close();
    await database.drop();
  }
}

const HOUR = 3_600_000;

/**
 * Moves the store's times by whole hours, so that on any date the fixture is one to two hours old: its leases have
 * lapsed and its retries are due, while `keep` and `retryWithin` still last. Producers' times are far older, and stay.
 */
export function aged({ dump, notes }) {
  const { writtenAt } = JSON.parse(notes);
  const shift = (Math.floor((Date.now() - writtenAt) / HOUR) - 1) * HOUR;
  const isOurs = (time) => time >= writtenAt - HOUR && time <= writtenAt + 31 * 24 * HOUR;
  const move = (text) =>
    text.replace(/(?<=\b0*)\d{13}\b/g, (time) => (isOurs(Number(time)) ? Number(time) + shift : time));
  return { dump: reslotted(move(dump)), notes: JSON.parse(move(notes)) };
}

/** In Redis a span's slot follows from its start, so it has to move with that. */
function reslotted(dump) {
  const slots = { 60000: 60, 3600000: 168 };
  return dump.replace(
    /(?<=:counts:\w+:(60000|3600000)",")\d+(?= [^"]+","(\d+) )/g,
    (_, span, startsAt) => (startsAt / span) % slots[span],
  );
}
