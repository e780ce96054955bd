/**
 * Part of schema version 1, so a change takes a migration.
 *
 * Functions, because their plans are cached even behind PgBouncer, each statement sees the commit that the one before
 * waited for, and a lock_timeout ends with them. `claim` returns null in the usual case, and else a line of text
 * for each finding. Each SET clause costs time on every call, so the rarer work has a function of its own.
 */
export function functions(name: (object: string) => string): string {
  const records = name('records');
  const parked = name('parked');
  return `-- The settings keep a plan that was made while the tables were empty good once they are full.
create or replace function ${name('findings')}(operation_id bigint, ids uuid[], claimed uuid[], lanes text, entities text, wants_horizon boolean)
returns text language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $body$
declare
  lines text;
  taken uuid[] := ids;
  found_count integer;
  entity uuid;
  line text;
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

  -- A position that does not exist yet is made, empty, so that its first writers have a row to wait on.
  if entities is not null then
    foreach entity in array entities::uuid[] loop
      loop
        select concat('position ', p.id, ' ', p.fingerprint, ' ', encode(convert_to(p.value, 'utf8'), 'hex'),
          ' ', encode(convert_to(p.origin, 'utf8'), 'hex')) into line
        from ${name('positions')} p where p.id = entity for no key update;
        exit when found;
        insert into ${name('positions')} (id) values (entity) on conflict do nothing;
        exit when found;
      end loop;
      lines := concat_ws(',', lines, line);
    end loop;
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

create or replace function ${name('claim')}(
  operation_id bigint, ids uuid[], fingerprints uuid[], lanes text, entities text,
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
    if found and lanes is null and entities is null and not wants_horizon then
      return null;
    end if;
    claimed := case when found then ids else '{}' end;
  elsif ids = '{}' then
    claimed := ids;
  else
    with inserted as (
      insert into ${records} (id, operation, created_at, expires_at, fingerprint)
      select unnest(ids), operation_id, now_ms, now_ms + keep_ms, unnest(fingerprints)
      on conflict do nothing returning id
    ) select coalesce(array_agg(id), '{}') into claimed from inserted;
  end if;
  return ${name('findings')}(operation_id, ids, claimed, lanes, entities, wants_horizon);
end
$body$;

create or replace function ${name('keep')}(record_id uuid, result_base64 text) returns void language plpgsql set enable_seqscan = off as $body$
begin
  update ${records} set result = decode(result_base64, 'base64') where id = record_id;
end
$body$;

create or replace function ${name('advance')}(ids uuid[], hex_values text[], hex_firsts text[], fingerprints uuid[])
returns void language plpgsql set enable_seqscan = off as $body$
begin
  for i in 1 .. cardinality(ids) loop
    update ${name('positions')} set value = convert_from(decode(hex_values[i], 'hex'), 'utf8'), fingerprint = fingerprints[i],
      origin = convert_from(decode(hex_firsts[i], 'hex'), 'utf8')
    where id = ids[i];
  end loop;
end
$body$;

-- Five values for each message: its id, its stream, and in base64 its topic, extras and body. The stream's row stays
-- locked until the commit, so its numbers have no gaps and are in commit order.
create or replace function ${name('emit')}(application_base64 text, list text[]) returns void language plpgsql as $body$
declare
  -- A variable's array is unpacked once; an argument's would be walked from its start for each subscript.
  fields text[] := list;
  application_name text := convert_from(decode(application_base64, 'base64'), 'utf8');
  now_ms bigint := date_part('epoch', statement_timestamp()) * 1000;
  number bigint;
  number_before bigint;
begin
  for i in 1 .. cardinality(fields) by 5 loop
    if fields[i + 1] is null then
      number := null;
      number_before := null;
    else
      insert into ${name('streams')} as s (id, issued, kept, previous) values (fields[i + 1], 1, 1, 0)
      on conflict (id) do update set issued = s.issued + 1, kept = s.issued + 1, previous = s.kept
      returning s.issued, s.previous into number, number_before;
    end if;
    insert into ${name('outbox')} (application, message_id, stream, topic, extras, body, sequence, previous, created_at)
    values (application_name, fields[i]::uuid, fields[i + 1], convert_from(decode(fields[i + 2], 'base64'), 'utf8'),
      decode(fields[i + 3], 'base64'), decode(fields[i + 4], 'base64'), number, number_before, now_ms);
  end loop;
end
$body$;`;
}
