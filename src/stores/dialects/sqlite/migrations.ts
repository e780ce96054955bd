export function sqliteMigrations(prefix: string): string[] {
  return [
    `create table ${prefix}migrations (
  version integer primary key
) strict;

create table ${prefix}records (
  id text primary key,
  operation integer not null,
  created_at integer not null,
  expires_at integer,
  fingerprint text,
  result blob
) strict, without rowid;
create index ${prefix}records_expiry on ${prefix}records (expires_at) where expires_at is not null;

create table ${prefix}horizons (
  operation integer primary key,
  forgotten_until integer not null
) strict;

create table ${prefix}runs (
  id text primary key,
  operation integer not null,
  started_at integer not null,
  leased_until integer not null,
  due_at integer,
  stamp text not null,
  progress blob not null
) strict, without rowid;
create index ${prefix}runs_due on ${prefix}runs (operation, due_at) where due_at is not null;

create table ${prefix}fence (
  id integer primary key,
  value integer not null
) strict;
insert into ${prefix}fence (id, value) values (1, 0);

create table ${prefix}parked (
  id integer primary key autoincrement,
  application text not null,
  consumer text not null,
  digest text not null unique,
  reason text not null,
  lane text,
  place integer not null,
  record_id text,
  horizon integer,
  attempts integer not null,
  interruptions integer not null,
  parked_at integer not null,
  due_at integer,
  owner text,
  awaits text,
  turn integer,
  gate blob,
  size integer not null,
  detail blob not null,
  envelope blob not null,
  body blob not null
) strict;
create index ${prefix}parked_lane on ${prefix}parked (lane, place, id) where lane is not null;
create index ${prefix}parked_reason on ${prefix}parked (application, reason, consumer, id);
create index ${prefix}parked_record on ${prefix}parked (record_id);
create index ${prefix}parked_due on ${prefix}parked (application, consumer, due_at, reason) where due_at is not null;
create index ${prefix}parked_waits on ${prefix}parked (application, consumer, awaits, turn) where awaits is not null;

create table ${prefix}sightings (
  digest text primary key,
  times integer not null,
  seen_at integer not null
) strict, without rowid;

create table ${prefix}positions (
  id text primary key,
  value text,
  origin text,
  fingerprint text
) strict, without rowid;

create table ${prefix}outbox (
  id integer primary key autoincrement,
  application text not null,
  message_id text not null,
  topic text not null,
  stream text,
  sequence integer,
  previous integer,
  created_at integer not null,
  attempts integer not null default 0,
  due_at integer,
  error blob,
  extras blob,
  body blob not null
) strict;
create index ${prefix}outbox_ready on ${prefix}outbox (application, id) where due_at is null;
create index ${prefix}outbox_due on ${prefix}outbox (application, due_at) where due_at is not null;
create index ${prefix}outbox_refused on ${prefix}outbox (id) where attempts > 0;
create index ${prefix}outbox_stream on ${prefix}outbox (stream, sequence) where stream is not null;

-- issued: the last sequence number. kept: the last that has not been discarded. previous: kept, before the last issue.
create table ${prefix}streams (
  id text primary key,
  issued integer not null,
  kept integer not null,
  previous integer not null
) strict, without rowid;

create table ${prefix}producers (
  application text primary key,
  id text not null
) strict;

create table ${prefix}relays (
  id text primary key,
  application text not null,
  owner text not null,
  leads_until integer not null
) strict;

create table ${prefix}counts (
  id text primary key,
  application text not null,
  name text not null,
  span integer not null,
  starts_at integer not null,
  applied integer not null,
  replayed integer not null,
  rejected integer not null,
  failed integer not null,
  other integer not null
) strict, without rowid;
create index ${prefix}counts_span on ${prefix}counts (span, starts_at);

insert into ${prefix}migrations (version) values (1);`,
  ];
}
