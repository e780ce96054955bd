import type { BROKERS } from '../brokers.js';
import type { DATABASES } from '../databases.js';
import type { Protection } from './sabotage.js';

/** What a service's process is started with. */
export interface Setting {
  readonly service: 'shop' | 'warehouse';
  readonly replica: number;
  readonly database: keyof typeof DATABASES;
  readonly databaseUrl: string;
  readonly broker: keyof typeof BROKERS;
  readonly brokerUrl: string;
  /** The shop's own, or for a warehouse the provider's. */
  readonly port: number;
  readonly without: Protection | undefined;
}
