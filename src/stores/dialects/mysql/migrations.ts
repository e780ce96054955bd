import { CHORE_LOCKS } from '../../transactional/backend.js';

// MySQL commits each CREATE by itself, so every statement can be run again after a migration that was cut off.
// No column compares by a collation that ignores case, accents or trailing spaces: users' names are bytes.

const ascii = (length: number): string => `varchar(${length}) character set ascii collate ascii_bin`;
const DIGEST = ascii(32);
const UUID = ascii(36);
const NAME = 'varbinary(600)';

export function mysqlMigrations(name: (table: string) => string, schema: string | undefined): string[] {
  const table = (table: string, ...lines: string[]): string =>
    `create table if not exists ${name(table)} (\n  ${lines.join(',\n  ')}\n) engine = InnoDB row_format = dynamic`;
  const statements = [
    ...(schema ? [`create database if not exists ${schema}`] : []),
    table('migrations', 'version integer primary key'),
    table(
      'records',
      'id binary(16) primary key',
      'operation bigint not null',
      'created_at bigint not null',
      'expires_at bigint',
      'fingerprint binary(16)',
      'claim bigint not null default 0',
      'result longblob',
      'key expiry (expires_at)',
    ),
    table('horizons', 'operation bigint primary key', 'forgotten_until bigint not null'),
    table(
      'runs',
      `id ${DIGEST} primary key`,
      'operation bigint not null',
      'started_at bigint not null',
      'leased_until bigint not null',
      'due_at bigint',
      `stamp ${ascii(64)} not null`,
      'progress longblob not null',
      'key due (operation, due_at)',
    ),
    table('fence', 'id integer primary key', 'value bigint not null'),
    table('locks', `id ${ascii(16)} primary key`),
    table(
      'parked',
      'id bigint auto_increment primary key',
      `application ${NAME} not null`,
      `consumer ${NAME} not null`,
      `digest ${DIGEST} not null unique`,
      `reason ${ascii(16)} not null`,
      `lane ${DIGEST}`,
      'place bigint not null',
      `record_id ${DIGEST}`,
      'horizon bigint',
      'attempts integer not null',
      'interruptions integer not null',
      'parked_at bigint not null',
      'due_at bigint',
      `owner ${UUID}`,
      `awaits ${DIGEST}`,
      'turn bigint',
      'gate mediumblob',
      'size integer not null',
      'detail longblob not null',
      'envelope longblob not null',
      'body longblob not null',
      'key lane (lane, place, id)',
      'key record (record_id)',
      'key due (application, consumer, due_at, turn, id, reason)',
      'key waits (application, consumer, awaits, turn)',
      'key reason (application, reason, consumer, id)',
    ),
    table('sightings', `digest ${DIGEST} primary key`, 'times integer not null', 'seen_at bigint not null'),
    table('positions', `id ${DIGEST} primary key`, `value ${NAME}`, `origin ${NAME}`, `fingerprint ${DIGEST}`),
    table(
      'outbox',
      'id bigint auto_increment primary key',
      `application ${NAME} not null`,
      `message_id ${UUID} not null`,
      'topic varbinary(255) not null',
      `stream ${DIGEST}`,
      'sequence bigint',
      'previous bigint',
      'created_at bigint not null',
      'attempts integer not null default 0',
      'due_at bigint',
      'error mediumblob',
      'extras mediumblob',
      'body longblob not null',
      'key due (application, due_at, id)',
      'key stream (stream, sequence)',
    ),
    table(
      'streams',
      `id ${DIGEST} primary key`,
      'issued bigint not null',
      'kept bigint not null',
      'previous bigint not null',
    ),
    table('producers', `application ${NAME} primary key`, `id ${UUID} not null`),
    table(
      'relays',
      `id ${DIGEST} primary key`,
      `application ${NAME} not null`,
      `owner ${UUID} not null`,
      'leads_until bigint not null',
    ),
    table(
      'counts',
      `id ${DIGEST} primary key`,
      `application ${NAME} not null`,
      `name ${NAME} not null`,
      ...['span', 'starts_at', 'applied', 'replayed', 'rejected', 'failed', 'other'].map(
        (column) => `${column} bigint not null`,
      ),
      'key span (span, starts_at)',
    ),
    `insert ignore into ${name('fence')} (id, value) values (1, 0)`,
    `insert ignore into ${name('locks')} (id) values ${CHORE_LOCKS.map((lock) => `('${lock}')`).join(', ')}`,
    `insert into ${name('migrations')} (version) values (1)`,
  ];
  return [`${statements.join(';\n')};`];
}
