import { functions } from './functions.js';
import { runsFunction } from './runs-function.js';

/** `name` gives an object's name as it is written in SQL; `prefix` starts the names of indexes, which take no schema. */
export function postgresMigrations(
  name: (object: string) => string,
  prefix: string,
  schema: string | undefined,
): string[] {
  const records = name('records');
  const parked = name('parked');
  // CREATE SCHEMA IF NOT EXISTS needs the right to create schemas even when there is nothing to do.
  const createSchema = schema
    ? `do $do$ begin
  if to_regnamespace($name$${schema}$name$) is null then create schema ${schema}; end if;
end $do$;\n`
    : '';
  // A tool that drops every table, as TypeORM's `dropSchema` does, leaves the sequence and the functions behind.
  return [
    `${createSchema}
create table ${name('migrations')} (
  version integer primary key
);

create table ${records} (
  id uuid primary key,
  operation bigint not null,
  created_at bigint not null,
  expires_at bigint,
  fingerprint uuid,
  result bytea
);
create index ${prefix}records_expiry on ${records} (expires_at) where expires_at is not null;

create table ${name('horizons')} (
  operation bigint primary key,
  forgotten_until bigint not null
);

create table ${name('runs')} (
  id uuid primary key,
  operation bigint not null,
  started_at bigint not null,
  leased_until bigint not null,
  due_at bigint,
  stamp text collate "C" not null,
  progress bytea not null
);
create index ${prefix}runs_due on ${name('runs')} (operation, due_at) where due_at is not null;
create sequence if not exists ${name('fence')};

create table ${parked} (
  id bigint generated always as identity primary key,
  application text not null,
  consumer text not null,
  digest text collate "C" not null unique,
  reason text not null,
  lane text collate "C",
  place bigint not null,
  record_id uuid,
  horizon bigint,
  attempts integer not null,
  interruptions integer not null,
  parked_at bigint not null,
  due_at bigint,
  owner text,
  awaits text collate "C",
  turn bigint,
  gate bytea,
  size integer not null,
  detail bytea not null,
  envelope bytea not null,
  body bytea not null
);
create index ${prefix}parked_lane on ${parked} (lane, place, id) where lane is not null;
create index ${prefix}parked_reason on ${parked} (application, reason, consumer, id);
create index ${prefix}parked_record on ${parked} (record_id);
create index ${prefix}parked_due on ${parked} (application, consumer, due_at, reason) where due_at is not null;
create index ${prefix}parked_waits on ${parked} (application, consumer, awaits, turn) where awaits is not null;

create table ${name('sightings')} (
  digest text collate "C" primary key,
  times integer not null,
  seen_at bigint not null
);

create table ${name('positions')} (
  id uuid primary key,
  value text,
  origin text,
  fingerprint uuid
);

create table ${name('outbox')} (
  id bigint generated always as identity primary key,
  application text collate "C" not null,
  message_id uuid not null,
  topic text not null,
  stream text collate "C",
  sequence bigint,
  previous bigint,
  created_at bigint not null,
  attempts integer not null default 0,
  due_at bigint,
  error bytea,
  extras bytea,
  body bytea not null
);
create index ${prefix}outbox_ready on ${name('outbox')} (application, id) where due_at is null;
create index ${prefix}outbox_due on ${name('outbox')} (application, due_at) where due_at is not null;
create index ${prefix}outbox_refused on ${name('outbox')} (id) where attempts > 0;
create index ${prefix}outbox_stream on ${name('outbox')} (stream, sequence) where stream is not null;

-- issued: the last sequence number. kept: the last that has not been discarded. previous: kept, before the last issue.
create table ${name('streams')} (
  id text collate "C" primary key,
  issued bigint not null,
  kept bigint not null,
  previous bigint not null
);

create table ${name('producers')} (
  application text primary key,
  id text not null
);

create table ${name('relays')} (
  id text primary key,
  application text not null,
  owner text not null,
  leads_until bigint not null
);

create table ${name('counts')} (
  id text collate "C" primary key,
  application text not null,
  name text not null,
  span bigint not null,
  starts_at bigint not null,
  applied bigint not null,
  replayed bigint not null,
  rejected bigint not null,
  failed bigint not null,
  other bigint not null
);
create index ${prefix}counts_span on ${name('counts')} (span, starts_at);

${schema ? allFunctions(name) : inCurrentSchema(allFunctions((object) => `@schema@.${name(object)}`))}

insert into ${name('migrations')} (version) values (1);`,
  ];
}

function allFunctions(name: (object: string) => string): string {
  return `${functions(name)}\n\n${runsFunction(name)}`;
}

/** Fixes the schema when the migration runs, so that the functions do not depend on their caller's search path. */
function inCurrentSchema(sql: string): string {
  return `do $do$ begin execute replace($sql$\n${sql}\n$sql$, '@schema@', quote_ident(current_schema())); end $do$;`;
}
