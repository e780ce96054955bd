/**
 * Part of schema version 1, so a change takes a migration.
 *
 * It answers a batch of requests. Openings come first and in one order, and nothing after them waits for a run, so
 * batches cannot deadlock, and a step's long transaction delays nobody else's run. 'p' is the placeholder.
 * The first line that it returns is `NOW FENCE`. Each request that wrote nothing gets a line with what its key has.
 */
export function runsFunction(name: (object: string) => string): string {
  const [runs, records] = [name('runs'), name('records')];
  const locked = `lateral (
        select from ${runs} r
        where r.id = c.id and r.stamp = c.expected and r.leased_until = coalesce(c.lapsed_at, r.leased_until)
        for update skip locked
      ) locked`;
  const open = (list: string, into: string): string => `with asked as materialized (
        select * from json_to_recordset(${list})
          c (id uuid, operation bigint, fingerprint uuid, stamp text, progress text, lease_ms bigint, rest_ms bigint)
      ), placed as (
        insert into ${records} (id, operation, created_at, fingerprint, result)
        select id, operation, now_ms, fingerprint, 'p' from asked order by id on conflict do nothing returning id
      ), opened as (
        insert into ${runs} (id, operation, started_at, leased_until, due_at, stamp, progress)
        select id, operation, now_ms, now_ms + lease_ms, now_ms + lease_ms + rest_ms, stamp, decode(progress, 'base64')
        from asked join placed using (id) returning id
      ) select coalesce(array_agg(id), '{}') into ${into} from opened;`;
  return `create or replace function ${name('change_runs')}(
  ids uuid[], operation_ids bigint[], opens json, updates json, ends json
) returns setof text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $body$
declare
  now_ms bigint := date_part('epoch', clock_timestamp()) * 1000;
  written uuid[] := '{}';
  usual_timeout text := current_setting('lock_timeout');
  opening json;
  opened_one uuid[];
begin
  if opens is not null then
    begin
      -- Time for another batch to commit.
      perform set_config('lock_timeout', '100', true);
      ${open('opens', 'written')}
    exception when lock_not_available then
      -- An atomic handler has some of these keys. Those are left out, and hold up no other.
      written := '{}';
      perform set_config('lock_timeout', '1', true);
      for opening in select json_array_elements(opens) loop
        begin
          ${open('json_build_array(opening)', 'opened_one').replaceAll('\n', '\n    ')}
        exception when lock_not_available then opened_one := '{}';
        end;
        written := written || opened_one;
      end loop;
    end;
    perform set_config('lock_timeout', usual_timeout, true);
  end if;

  if updates is not null then
    with asked as materialized (
      select c.* from json_to_recordset(updates)
        c (id uuid, expected text, lapsed_at bigint, stamp text, progress text, lease_ms bigint, rest_ms bigint), ${locked}
    ), updated as (
      update ${runs} r set stamp = c.stamp, progress = coalesce(decode(c.progress, 'base64'), r.progress),
        leased_until = coalesce(now_ms + c.lease_ms, r.leased_until),
        due_at = coalesce(now_ms + c.lease_ms, r.leased_until) + c.rest_ms
      from asked c where r.id = any (array(select id from asked)) and r.id = c.id returning r.id
    ) select written || array_agg(id) into written from updated;
  end if;

  if ends is not null then
    with asked as materialized (
      select c.* from json_to_recordset(ends)
        c (id uuid, expected text, lapsed_at bigint, operation bigint, fingerprint uuid, result text, keep_ms bigint), ${locked}
    ), removed as (
      delete from ${runs} r where r.id = any (array(select id from asked))
    ), freed as (
      delete from ${records} r where r.id = any (array(select id from asked where operation is null))
    ), recorded as (
      insert into ${records} (id, operation, created_at, expires_at, fingerprint, result)
      select id, operation, now_ms, now_ms + keep_ms, fingerprint, decode(result, 'base64') from asked
      where operation is not null on conflict (id) do update
      set created_at = now_ms, expires_at = excluded.expires_at, fingerprint = excluded.fingerprint, result = excluded.result
    ) select written || array_agg(id) into written from asked;
  end if;

  -- Drawn while the rows are locked, so that a later write to any of them draws a higher one.
  return next concat(now_ms, ' ', case when written <> '{}' then nextval($name$${name('fence')}$name$) end);
  if cardinality(written) < cardinality(ids) then
    return query select concat(c.id, ' ', coalesce(
      (select concat('record ', r.fingerprint, ' ', encode(r.result, 'base64')) from ${records} r
        where r.id = c.id and r.result is distinct from 'p'),
      (select concat('run ', r.stamp, ' ', encode(r.progress, 'base64'), ' ', r.started_at, ' ', r.leased_until, ' ', r.due_at)
        from ${runs} r where r.id = c.id),
      concat('nothing ', (select h.forgotten_until from ${name('horizons')} h where h.operation = c.operation))
    )) from unnest(ids, operation_ids) c (id, operation) where c.id not in (select unnest(written));
  end if;
end
$body$;`;
}
