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
  size integer not null,
  detail blob not null,
  envelope blob not null,
  body blob not null
) strict;
create index ${prefix}parked_lane on ${prefix}parked (lane, place, id) where lane is not null;
create index ${prefix}parked_record on ${prefix}parked (record_id);
create index ${prefix}parked_due on ${prefix}parked (application, consumer, due_at) where due_at is not null;

create table ${prefix}sightings (
  digest text primary key,
  times integer not null,
  seen_at integer not null
) strict, without rowid;

insert into ${prefix}migrations (version) values (1);`,
  ];
}
