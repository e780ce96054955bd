import { expect, test } from 'vitest';
import { newestVersions, oldestVersions, outsideRanges } from '../peers/versions.js';

const RELEASES = {
  hono: { latest: '5.0.8', all: ['4.7.0', '4.10.0', '4.8.0-rc.1', '4.8.2', '5.0.8', '6.0.0-rc.1'] },
  '@nestjs/core': { latest: '12.1.0', all: ['11.0.1', '12.1.0'] },
  '@prisma/client': { latest: '7.10.1', all: ['7.10.1'] },
};
const registry = (name) => RELEASES[name] ?? { latest: '8.0.0', all: ['8.0.0'] };

test('the newest versions ignore our ranges, and Prisma’s command follows its client', () => {
  expect(newestVersions({ hono: '^4.8' }, registry)).toMatchObject({ hono: '5.0.8', prisma: '7.10.1' });
});

test('the oldest versions are releases that exist, and Nest’s platforms follow its core', () => {
  expect(oldestVersions({ hono: '^4.8 || ^5', '@nestjs/core': '^11 || ^12' }, registry)).toMatchObject({
    hono: '4.8.2',
    '@nestjs/platform-express': '11.0.1',
  });
  expect(() => oldestVersions({ hono: '^7' }, registry)).toThrow('No release of hono matches ^7.');
});

test('a version outside its range is named', () => {
  expect(outsideRanges({ kysely: '0.29.1', pg: '8.23.0' }, { kysely: '^0.28', pg: '^8.11' })).toEqual([
    'kysely 0.29.1 is outside our range, ^0.28.',
  ]);
});
