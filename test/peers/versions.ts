import semver from 'semver';

/** By package name. */
export type Versions = Record<string, string>;

/** What the registry has of a package. */
export interface Releases {
  latest: string;
  all: string[];
}
export type Registry = (name: string) => Releases;

/** Packages that the tests use with a peer, and that must keep step with it. */
const COMPANIONS = [
  '@hono/node-server',
  '@nestjs/platform-express',
  '@nestjs/platform-fastify',
  '@opentelemetry/sdk-metrics',
  '@opentelemetry/sdk-trace-node',
  '@prisma/adapter-mariadb',
  '@prisma/adapter-pg',
  '@prisma/client',
  'mongoose',
  // The conformance suites import it. As a peer it would keep projects with an older one from installing onceward.
  'vitest',
];

export function newestVersions(ranges: Versions, registry: Registry): Versions {
  const names = [...Object.keys(ranges), ...COMPANIONS];
  const versions = Object.fromEntries(names.map((name) => [name, registry(name).latest]));
  const natsMinor = registry('@nats-io/jetstream').latest.replace(/\d+$/, 'x');
  return {
    ...versions,
    // The command generates a client of its own version, and its majors come out ahead of the client's.
    prisma: registry('@prisma/client').latest,
    // Each pins its own nats-core, and their types disagree unless that is the same.
    '@nats-io/transport-node': semver.maxSatisfying(registry('@nats-io/transport-node').all, natsMinor) ?? natsMinor,
  };
}

export function oldestVersions(ranges: Versions, registry: Registry): Versions {
  const oldest = (name: string, range: string): string => {
    const version = semver.minSatisfying(registry(name).all, range);
    if (!version) throw new Error(`No release of ${name} matches ${range}.`);
    return version;
  };
  const versions = Object.fromEntries(Object.entries(ranges).map(([name, range]) => [name, oldest(name, range)]));
  // Nest's platforms work only with a core of their own major.
  const nest = oldest('@nestjs/core', ranges['@nestjs/core'] ?? '*');
  return { ...versions, '@nestjs/platform-express': nest, '@nestjs/platform-fastify': nest };
}

/** One sentence for each version that its range does not admit. */
export function outsideRanges(versions: Versions, ranges: Versions): string[] {
  return Object.entries(ranges).flatMap(([name, range]) =>
    semver.satisfies(versions[name] ?? '', range) ? [] : `${name} ${versions[name]} is outside our range, ${range}.`,
  );
}
