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

-- A function, because its plans are cached even behind PgBouncer, each of its statements sees the commit that the
-- one before waited for, and its lock_timeout ends with it. The planner settings keep a plan that was made while
-- the tables were empty good once they are full.
create function ${name('claim')}(
  operation_id bigint, ids uuid[], fingerprints uuid[], lanes text[],
  keep_ms bigint, wait_ms integer, timeout_ms integer, wants_horizon boolean
) returns table (kind text, subject text, detail text, stored text)
language plpgsql
set lock_timeout = 0 set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off${schema ? '' : ' set search_path from current'}
as $body$
declare
  now_ms bigint := (date_part('epoch', statement_timestamp()) * 1000)::bigint;
  claimed uuid[];
  found_count integer;
  ignored text;
begin
  ignored := set_config('lock_timeout', wait_ms::text, true);
  -- The server frees the keys of a client that has frozen, or has hung up on a running statement.
  if timeout_ms is not null then
    if current_setting('statement_timeout') = '0' then
      ignored := set_config('statement_timeout', timeout_ms::text, true);
    end if;
    if current_setting('idle_in_transaction_session_timeout') = '0' then
      ignored := set_config('idle_in_transaction_session_timeout', timeout_ms::text, true);
    end if;
  end if;

  if cardinality(ids) = 1 then
    insert into ${records} (id, operation, created_at, expires_at, fingerprint)
    values (ids[1], operation_id, now_ms, now_ms + keep_ms, fingerprints[1]) on conflict do nothing;
    claimed := case when found then ids else '{}' end;
  else
    with inserted as (
      insert into ${records} (id, operation, created_at, expires_at, fingerprint)
      select c.id, operation_id, now_ms, now_ms + keep_ms, c.fingerprint
      from unnest(ids, fingerprints) c (id, fingerprint) on conflict do nothing returning id
    ) select coalesce(array_agg(id), '{}') into claimed from inserted;
  end if;

  if cardinality(claimed) < cardinality(ids) then
    return query select 'record', replace(r.id::text, '-', ''), replace(r.fingerprint::text, '-', ''), encode(r.result, 'base64')
    from ${records} r where r.id = any (case when claimed = '{}' then ids else array(select unnest(ids) except select unnest(claimed)) end);
    get diagnostics found_count = row_count;
    if found_count + cardinality(claimed) < cardinality(ids) then
      raise serialization_failure using message = 'a record was forgotten while it was being read';
    end if;
  end if;

  if lanes is not null then
    return query select 'head', asked.lane, replace(head.record_id::text, '-', ''), null
    from unnest(lanes) asked (lane), lateral (
      select p.record_id from ${parked} p where p.lane between asked.lane and asked.lane order by p.lane, p.place, p.id limit 1
    ) head where exists (select from ${parked} p where p.lane is not null);
  end if;

  if wants_horizon and claimed <> '{}' then
    -- A snapshot from before a clean-up would show its old horizon, but also the record that we have just replaced.
    if current_setting('transaction_isolation') <> 'read committed' then
      if (select count(*) from ${records} r where r.id = any (claimed)) > cardinality(claimed) then
        raise serialization_failure using message = 'a record was forgotten while it was being claimed';
      end if;
    end if;
    return query select 'horizon', null, h.forgotten_until::text, null from ${name('horizons')} h where h.operation = operation_id;
  end if;
end
$body$;

insert into ${name('migrations')} (version) values (1);`,
  ];
}
