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
  size integer not null,
  detail bytea not null,
  envelope bytea not null,
  body bytea not null
);
create index ${prefix}parked_lane on ${parked} (lane, place, id) where lane is not null;
create index ${prefix}parked_record on ${parked} (record_id);
create index ${prefix}parked_due on ${parked} (application, consumer, due_at) where due_at is not null;

create table ${name('sightings')} (
  digest text collate "C" primary key,
  times integer not null,
  seen_at bigint not null
);

${schema ? claimFunctions(name) : inCurrentSchema(claimFunctions((object) => `@schema@.${name(object)}`))}

insert into ${name('migrations')} (version) values (1);`,
  ];
}

/** Fixes the schema when the migration runs, so that the functions do not depend on their caller's search path. */
function inCurrentSchema(sql: string): string {
  return `do $do$ begin execute replace($sql$\n${sql}\n$sql$, '@schema@', quote_ident(current_schema())); end $do$;`;
}

/**
 * Functions, because their plans are cached even behind PgBouncer, each statement sees the commit that the one before
 * waited for, and a lock_timeout ends with them. `claim` returns null in the usual case, and else a line of text
 * for each finding. Each SET clause costs time on every call, so the rarer work has a function of its own.
 */
function claimFunctions(name: (object: string) => string): string {
  const records = name('records');
  const parked = name('parked');
  return `-- The settings keep a plan that was made while the tables were empty good once they are full.
create function ${name('findings')}(operation_id bigint, ids uuid[], claimed uuid[], lanes text, wants_horizon boolean)
returns text language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $body$
declare
  lines text;
  taken uuid[] := ids;
  found_count integer;
begin
  if cardinality(claimed) < cardinality(ids) then
    if claimed <> '{}' then
      taken := array(select unnest(ids) except select unnest(claimed));
    end if;
    -- Large results are left for the client to fetch, since one value cannot hold any number of them.
    select count(*), string_agg(concat('record ', r.id, ' ', r.fingerprint, ' ',
      case when length(r.result) > 4096 then 'large' else encode(r.result, 'hex') end), ',')
    into found_count, lines from ${records} r where r.id = any (taken);
    if found_count < cardinality(taken) then
      raise serialization_failure using message = 'a record was forgotten while it was being read';
    end if;
  end if;

  if lanes is not null then
    perform from ${parked} p where p.lane is not null limit 1;
    if found then
      select concat_ws(',', lines, string_agg(concat('head ', asked.lane, ' ', head.record_id), ',')) into lines
      from unnest(lanes::text[]) asked (lane), lateral (
        select p.record_id from ${parked} p where p.lane between asked.lane and asked.lane
        order by p.lane, p.place, p.id limit 1
      ) head;
    end if;
  end if;

  if wants_horizon and claimed <> '{}' then
    -- A snapshot from before a clean-up would show its old horizon, but also the record that we have just replaced.
    if current_setting('transaction_isolation') <> 'read committed' then
      if (select count(*) from ${records} r where r.id = any (claimed)) > cardinality(claimed) then
        raise serialization_failure using message = 'a record was forgotten while it was being claimed';
      end if;
    end if;
    lines := concat_ws(',', lines, (select 'horizon ' || forgotten_until from ${name('horizons')} where operation = operation_id));
  end if;
  return lines;
end
$body$;

create function ${name('claim')}(
  operation_id bigint, ids uuid[], fingerprints uuid[], lanes text,
  keep_ms bigint, wait_ms text, timeout_ms text, wants_horizon boolean
) returns text language plpgsql set lock_timeout = 0 as $body$
declare
  now_ms bigint := date_part('epoch', statement_timestamp()) * 1000;
  claimed uuid[];
  -- The last two have the server free the keys of a client that has frozen, or has hung up on a running statement.
  ignored text := concat(
    set_config('lock_timeout', wait_ms, true),
    case when timeout_ms is not null and current_setting('statement_timeout') = '0'
      then set_config('statement_timeout', timeout_ms, true) end,
    case when timeout_ms is not null and current_setting('idle_in_transaction_session_timeout') = '0'
      then set_config('idle_in_transaction_session_timeout', timeout_ms, true) end
  );
begin
  if cardinality(ids) = 1 then
    insert into ${records} (id, operation, created_at, expires_at, fingerprint)
    values (ids[1], operation_id, now_ms, now_ms + keep_ms, fingerprints[1]) on conflict do nothing;
    if found and lanes is null and not wants_horizon then
      return null;
    end if;
    claimed := case when found then ids else '{}' end;
  else
    with inserted as (
      insert into ${records} (id, operation, created_at, expires_at, fingerprint)
      select unnest(ids), operation_id, now_ms, now_ms + keep_ms, unnest(fingerprints)
      on conflict do nothing returning id
    ) select coalesce(array_agg(id), '{}') into claimed from inserted;
  end if;
  return ${name('findings')}(operation_id, ids, claimed, lanes, wants_horizon);
end
$body$;`;
}
