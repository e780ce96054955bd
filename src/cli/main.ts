#!/usr/bin/env node
import { CommanderError } from 'commander';
import { codeOf, messageOf } from '../core/errors.js';
import { EXIT, exitCodeOf } from './exit.js';
import { complain } from './output.js';
import { createProgram } from './program.js';

// A reader such as `head` has had enough.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : EXIT.failed));

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.usage;
  else {
    complain(`error: ${messageOf(error)}`);
    process.exitCode = exitCodeOf(error);
  }
}
// A driver may still be trying to connect.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
