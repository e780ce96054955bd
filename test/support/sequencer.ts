import { readFileSync } from 'node:fs';
import { BaseSequencer } from 'vitest/node';

/** Calls of shared suites and of the chaos run, the longest first. */
const LONG = [/\bstoreConformance\(/, /\bbrokerConformance\(/, /\b(killTest|chaos)\(/, /(Conformance|Suite)\)?\(/];

function rank({ moduleId }) {
  const text = readFileSync(moduleId, 'utf8');
  const index = LONG.findIndex((call) => call.test(text));
  return index < 0 ? LONG.length : index;
}

/** Vitest starts the largest files first. Our longest are a few lines each, and would run alone at the end. */
export class LongestFirst extends BaseSequencer {
  override async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
