import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brokerConformance, redisHarness, sqlHarness, transactionConformance } from 'onceward/testing/conformance';
import { describe, expect, test } from 'vitest';
import { lettersHarness } from '../conformance/third-party/harness.js';
import { sqliteHarness, temporaryFolder } from '../support/databases.js';

describe('an adapter for another broker', () => brokerConformance(lettersHarness()));

test('the suites fail for a broken adapter, and say what is wrong', async () => {
  const verdicts = [
    ['acknowledges on delivery', 'a stop that runs out of time', /lost messages that it had not finished/],
    ['drops a message', 'no more than `prefetch`', /AssertionError: expected \[ Array\(200\) \] to deeply equal/],
    ['loses headers', 'the id, headers', /AssertionError: expected .* to deeply equal/],
    ['never delivers', 'the id, headers', /^(TestTimeout)?Error/],
    ['commits despite a throw', 'after a throw nothing', /expected \[ 'a', 'second write' \] to deeply equal \[\]/],
    // A test that the fault does not touch, to show that the others have not failed for their set-up.
    ['commits despite a throw', 'a key runs once', undefined],
  ];
  const pattern = verdicts.map(([fault, name]) => `^${fault} .*${name}`).join('|');
  const report = join(temporaryFolder(), 'report.json');
  const flags = [
    '--config=test/conformance/third-party/vitest.config.ts',
    '--reporter=json',
    '--reporter=dot',
    `--outputFile=${report}`,
  ];
  const exit = await new Promise((resolve) => execFile('vitest', ['run', ...flags, '-t', pattern], resolve));
  // The report leaves out the message of a time-out.
  expect(exit).toMatchObject({ code: 1, message: expect.stringContaining('Test timed out in 500ms') });
  const [{ assertionResults }] = JSON.parse(readFileSync(report, 'utf8')).testResults;
  for (const [fault, name, message] of verdicts) {
    expect(
      assertionResults.find(({ fullName }) => fullName.startsWith(fault) && fullName.includes(name)),
    ).toMatchObject(
      message ? { status: 'failed', failureMessages: [expect.stringMatching(message)] } : { status: 'passed' },
    );
  }
});

test.each([
  [{ database: 'postgres' }, 'select $1, $2'],
  [{ database: 'postgres', placeholders: '?' }, 'select ?, ?'],
  [{ database: 'mysql' }, 'select ?, ?'],
])('a harness for %j is given `%s`', async (options, expected) => {
  const create = () => ({ sql: async (_, text) => [text], outside: async (text) => [text] });
  const { sql, outside } = await sqlHarness({ ...options, create }).create();
  expect([await sql({}, 'select ?, ?'), await outside('select ?, ?')]).toEqual([[expected], [expected]]);
});

test('a harness or an option that would test nothing is refused', () => {
  expect(() => sqlHarness({ database: 'postgresql' })).toThrow('database must be one of postgres, mysql');
  for (const modes of [[], ['grouped']]) {
    expect(() => transactionConformance(sqliteHarness, { modes })).toThrow('modes must be one or more of single');
  }
  expect(() => transactionConformance(redisHarness({}))).toThrow('a store with transactions');
});

test('the published suites import only Vitest, Node and our own files', () => {
  const folder = 'dist/testing/conformance';
  const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.js'));
  const imports = files.flatMap((name) => [
    ...readFileSync(join(folder, name), 'utf8').matchAll(/^import .*'(.+)';/gm),
  ]);
  expect(new Set(imports.map(([, from]) => from).filter((from) => !/^(\.|node:)/.test(from)))).toEqual(
    new Set(['vitest']),
  );
});
