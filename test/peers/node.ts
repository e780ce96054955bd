import { execFileSync } from 'node:child_process';
import { delimiter, dirname, join } from 'node:path';
import semver from 'semver';
import { programs } from '../servers/install.js';
import { RECIPES } from '../servers/recipes.js';

/** An environment whose `node` is version 24 or later. */
export function node24Environment(): NodeJS.ProcessEnv {
  if (semver.major(process.version) >= 24) return process.env;
  const bin = programs('node24');
  // With no conda client, this is whichever Node the system has.
  if (semver.major(execFileSync(join(bin, 'node'), ['--version'], { encoding: 'utf8' })) < 24)
    throw new Error(`Node 24 is missing: ${RECIPES.node24.howToGet}.`);
  // Addons must be compiled against this Node's headers, whatever npm's settings name.
  return { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}`, npm_config_nodedir: dirname(bin) };
}
