import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };
import { copyWorkTree } from './copy.js';
import { node24Environment } from './node.js';
import { installExactly, npm, releases } from './npm.js';
import { newestVersions, oldestVersions, outsideRanges, type Versions } from './versions.js';

// Usage: npm run test:newest -- [PACKAGE@VERSION...] [SUITE...] [Vitest's flags], and the same for test:oldest.

const [end, ...args] = process.argv.slice(2);
const isNewest = end === 'newest';
const pins = args.map((arg) => /^(@?\w[\w./-]*)@(\d+\.\d+\.\d+\S*)$/.exec(arg));
const testArgs = args.filter((_, index) => !pins[index]);

const ranges: Versions = { ...manifest.peerDependencies, ...manifest.optionalDependencies };
const versions: Versions = {
  ...(isNewest ? newestVersions : oldestVersions)(ranges, releases),
  ...Object.fromEntries(pins.flatMap((pin) => (pin ? [pin.slice(1)] : []))),
};
// Pulsar's client is compiled by its recipe, in the one version that the recipe names.
const { 'pulsar-client': _, ...installed } = versions;

const env = isNewest ? node24Environment() : process.env;
const node = execFileSync('node', ['--version'], { env, encoding: 'utf8' }).trim();
// A folder for each Node, since addons are compiled for one.
const project = { env, cwd: copyWorkTree(fileURLToPath(new URL('../..', import.meta.url)), `${end}-${node}`) };
console.log(`Node ${node}, in ${project.cwd}, with:`);
for (const name of Object.keys(installed).sort()) console.log(`  ${name} ${installed[name]}`);
installExactly(project, installed);

// Every step runs, so that one long run tells all that is wrong.
const failures = outsideRanges(versions, ranges);
if (!npm(project, 'run', '--silent', 'build', '--', '--noCheck')) failures.push('The build failed.');
// Users never compile our source, so the oldest types need only fit our declarations, which the suites check.
if (isNewest && !npm(project, 'run', '--silent', 'typecheck')) failures.push('The type check failed.');
if (!npm(project, 'exec', '--no', '--', 'tsx', 'test/run.ts', ...testArgs)) failures.push('The tests failed.');
for (const failure of failures) console.error(failure);
process.exitCode = failures.length > 0 ? 1 : 0;
