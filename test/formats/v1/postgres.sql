-- onceward, version 1
create table onceward_migrations (
  version integer primary key
);

create table onceward_records (
  id uuid primary key,
  operation bigint not null,
  created_at bigint not null,
  expires_at bigint,
  fingerprint uuid,
  result bytea
);
create index onceward_records_expiry on onceward_records (expires_at) where expires_at is not null;

create table onceward_horizons (
  operation bigint primary key,
  forgotten_until bigint not null
);

create table onceward_runs (
  id uuid primary key,
  operation bigint not null,
  started_at bigint not null,
  leased_until bigint not null,
  due_at bigint,
  stamp text collate "C" not null,
  progress bytea not null
);
create index onceward_runs_due on onceward_runs (operation, due_at) where due_at is not null;
create sequence if not exists onceward_fence;

create table onceward_parked (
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
create index onceward_parked_lane on onceward_parked (lane, place, id) where lane is not null;
create index onceward_parked_reason on onceward_parked (application, reason, consumer, id);
create index onceward_parked_record on onceward_parked (record_id);
create index onceward_parked_due on onceward_parked (application, consumer, due_at, reason) where due_at is not null;
create index onceward_parked_waits on onceward_parked (application, consumer, awaits, turn) where awaits is not null;

create table onceward_sightings (
  digest text collate "C" primary key,
  times integer not null,
  seen_at bigint not null
);

create table onceward_positions (
  id uuid primary key,
  value text,
  origin text,
  fingerprint uuid
);

create table onceward_outbox (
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
create index onceward_outbox_ready on onceward_outbox (application, id) where due_at is null;
create index onceward_outbox_due on onceward_outbox (application, due_at) where due_at is not null;
create index onceward_outbox_refused on onceward_outbox (id) where attempts > 0;
create index onceward_outbox_stream on onceward_outbox (stream, sequence) where stream is not null;

-- issued: the last sequence number. kept: the last that has not been discarded. previous: kept, before the last issue.
create table onceward_streams (
  id text collate "C" primary key,
  issued bigint not null,
  kept bigint not null,
  previous bigint not null
);

create table onceward_producers (
  application text primary key,
  id text not null
);

create table onceward_relays (
  id text primary key,
  application text not null,
  owner text not null,
  leads_until bigint not null
);

create table onceward_counts (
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
create index onceward_counts_span on onceward_counts (span, starts_at);

do $do$ begin execute replace($sql$
-- The settings keep a plan that was made while the tables were empty good once they are full.
create or replace function @schema@.onceward_findings(operation_id bigint, ids uuid[], claimed uuid[], lanes text, entities text, wants_horizon boolean)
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
    into found_count, lines from @schema@.onceward_records r where r.id = any (taken);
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
        from @schema@.onceward_positions p where p.id = entity for no key update;
        exit when found;
        insert into @schema@.onceward_positions (id) values (entity) on conflict do nothing;
        exit when found;
      end loop;
      lines := concat_ws(',', lines, line);
    end loop;
  end if;

  if lanes is not null then
    perform from @schema@.onceward_parked p where p.lane is not null limit 1;
    if found then
      select concat_ws(',', lines, string_agg(concat('head ', asked.lane, ' ', head.record_id), ',')) into lines
      from unnest(lanes::text[]) asked (lane), lateral (
        select p.record_id from @schema@.onceward_parked p where p.lane between asked.lane and asked.lane
        order by p.lane, p.place, p.id limit 1
      ) head;
    end if;
  end if;

  if wants_horizon and claimed <> '{}' then
    -- A snapshot from before a clean-up would show its old horizon, but also the record that we have just replaced.
    if current_setting('transaction_isolation') <> 'read committed' then
      if (select count(*) from @schema@.onceward_records r where r.id = any (claimed)) > cardinality(claimed) then
        raise serialization_failure using message = 'a record was forgotten while it was being claimed';
      end if;
    end if;
    lines := concat_ws(',', lines, (select 'horizon ' || forgotten_until from @schema@.onceward_horizons where operation = operation_id));
  end if;
  return lines;
end
$body$;

create or replace function @schema@.onceward_claim(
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
    insert into @schema@.onceward_records (id, operation, created_at, expires_at, fingerprint)
    values (ids[1], operation_id, now_ms, now_ms + keep_ms, fingerprints[1]) on conflict do nothing;
    if found and lanes is null and entities is null and not wants_horizon then
      return null;
    end if;
    claimed := case when found then ids else '{}' end;
  elsif ids = '{}' then
    claimed := ids;
  else
    with inserted as (
      insert into @schema@.onceward_records (id, operation, created_at, expires_at, fingerprint)
      select unnest(ids), operation_id, now_ms, now_ms + keep_ms, unnest(fingerprints)
      on conflict do nothing returning id
    ) select coalesce(array_agg(id), '{}') into claimed from inserted;
  end if;
  return @schema@.onceward_findings(operation_id, ids, claimed, lanes, entities, wants_horizon);
end
$body$;

create or replace function @schema@.onceward_keep(record_id uuid, result_base64 text) returns void language plpgsql set enable_seqscan = off as $body$
begin
  update @schema@.onceward_records set result = decode(result_base64, 'base64') where id = record_id;
end
$body$;

create or replace function @schema@.onceward_advance(ids uuid[], hex_values text[], hex_firsts text[], fingerprints uuid[])
returns void language plpgsql set enable_seqscan = off as $body$
begin
  for i in 1 .. cardinality(ids) loop
    update @schema@.onceward_positions set value = convert_from(decode(hex_values[i], 'hex'), 'utf8'), fingerprint = fingerprints[i],
      origin = convert_from(decode(hex_firsts[i], 'hex'), 'utf8')
    where id = ids[i];
  end loop;
end
$body$;

-- Five values for each message: its id, its stream, and in base64 its topic, extras and body. The stream's row stays
-- locked until the commit, so its numbers have no gaps and are in commit order.
create or replace function @schema@.onceward_emit(application_base64 text, list text[]) returns void language plpgsql as $body$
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
      insert into @schema@.onceward_streams as s (id, issued, kept, previous) values (fields[i + 1], 1, 1, 0)
      on conflict (id) do update set issued = s.issued + 1, kept = s.issued + 1, previous = s.kept
      returning s.issued, s.previous into number, number_before;
    end if;
    insert into @schema@.onceward_outbox (application, message_id, stream, topic, extras, body, sequence, previous, created_at)
    values (application_name, fields[i]::uuid, fields[i + 1], convert_from(decode(fields[i + 2], 'base64'), 'utf8'),
      decode(fields[i + 3], 'base64'), decode(fields[i + 4], 'base64'), number, number_before, now_ms);
  end loop;
end
$body$;

create or replace function @schema@.onceward_change_runs(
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
      with asked as materialized (
        select * from json_to_recordset(opens)
          c (id uuid, operation bigint, fingerprint uuid, stamp text, progress text, lease_ms bigint, rest_ms bigint)
      ), placed as (
        insert into @schema@.onceward_records (id, operation, created_at, fingerprint, result)
        select id, operation, now_ms, fingerprint, 'p' from asked order by id on conflict do nothing returning id
      ), opened as (
        insert into @schema@.onceward_runs (id, operation, started_at, leased_until, due_at, stamp, progress)
        select id, operation, now_ms, now_ms + lease_ms, now_ms + lease_ms + rest_ms, stamp, decode(progress, 'base64')
        from asked join placed using (id) returning id
      ) select coalesce(array_agg(id), '{}') into written from opened;
    exception when lock_not_available then
      -- An atomic handler has some of these keys. Those are left out, and hold up no other.
      written := '{}';
      perform set_config('lock_timeout', '1', true);
      for opening in select json_array_elements(opens) loop
        begin
          with asked as materialized (
            select * from json_to_recordset(json_build_array(opening))
              c (id uuid, operation bigint, fingerprint uuid, stamp text, progress text, lease_ms bigint, rest_ms bigint)
          ), placed as (
            insert into @schema@.onceward_records (id, operation, created_at, fingerprint, result)
            select id, operation, now_ms, fingerprint, 'p' from asked order by id on conflict do nothing returning id
          ), opened as (
            insert into @schema@.onceward_runs (id, operation, started_at, leased_until, due_at, stamp, progress)
            select id, operation, now_ms, now_ms + lease_ms, now_ms + lease_ms + rest_ms, stamp, decode(progress, 'base64')
            from asked join placed using (id) returning id
          ) select coalesce(array_agg(id), '{}') into opened_one from opened;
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
        c (id uuid, expected text, lapsed_at bigint, stamp text, progress text, lease_ms bigint, rest_ms bigint), lateral (
        select from @schema@.onceward_runs r
        where r.id = c.id and r.stamp = c.expected and r.leased_until = coalesce(c.lapsed_at, r.leased_until)
        for update skip locked
      ) locked
    ), updated as (
      update @schema@.onceward_runs r set stamp = c.stamp, progress = coalesce(decode(c.progress, 'base64'), r.progress),
        leased_until = coalesce(now_ms + c.lease_ms, r.leased_until),
        due_at = coalesce(now_ms + c.lease_ms, r.leased_until) + c.rest_ms
      from asked c where r.id = any (array(select id from asked)) and r.id = c.id returning r.id
    ) select written || array_agg(id) into written from updated;
  end if;

  if ends is not null then
    with asked as materialized (
      select c.* from json_to_recordset(ends)
        c (id uuid, expected text, lapsed_at bigint, operation bigint, fingerprint uuid, result text, keep_ms bigint), lateral (
        select from @schema@.onceward_runs r
        where r.id = c.id and r.stamp = c.expected and r.leased_until = coalesce(c.lapsed_at, r.leased_until)
        for update skip locked
      ) locked
    ), removed as (
      delete from @schema@.onceward_runs r where r.id = any (array(select id from asked))
    ), freed as (
      delete from @schema@.onceward_records r where r.id = any (array(select id from asked where operation is null))
    ), recorded as (
      insert into @schema@.onceward_records (id, operation, created_at, expires_at, fingerprint, result)
      select id, operation, now_ms, now_ms + keep_ms, fingerprint, decode(result, 'base64') from asked
      where operation is not null on conflict (id) do update
      set created_at = now_ms, expires_at = excluded.expires_at, fingerprint = excluded.fingerprint, result = excluded.result
    ) select written || array_agg(id) into written from asked;
  end if;

  -- Drawn while the rows are locked, so that a later write to any of them draws a higher one.
  return next concat(now_ms, ' ', case when written <> '{}' then nextval($name$@schema@.onceward_fence$name$) end);
  if cardinality(written) < cardinality(ids) then
    return query select concat(c.id, ' ', coalesce(
      (select concat('record ', r.fingerprint, ' ', encode(r.result, 'base64')) from @schema@.onceward_records r
        where r.id = c.id and r.result is distinct from 'p'),
      (select concat('run ', r.stamp, ' ', encode(r.progress, 'base64'), ' ', r.started_at, ' ', r.leased_until, ' ', r.due_at)
        from @schema@.onceward_runs r where r.id = c.id),
      concat('nothing ', (select h.forgotten_until from @schema@.onceward_horizons h where h.operation = c.operation))
    )) from unnest(ids, operation_ids) c (id, operation) where c.id not in (select unnest(written));
  end if;
end
$body$;
$sql$, '@schema@', quote_ident(current_schema())); end $do$;

insert into onceward_migrations (version) values (1);


insert into onceward_counts (id, application, name, span, starts_at, applied, replayed, rejected, failed, other) overriding system value values
  ('7ef3e68e51baec6e0bece9cc785b5ad2', 'café', 'counted', '60000', '1799086740000', '1', '2', '3', '4', '5'),
  ('9947491795ced8ac0ceeb405f6940fd0', 'café', 'counted', '3600000', '1799085600000', '1', '2', '3', '4', '5'),
  ('a0410a0d0c35614bd80bbd053453d34a', 'café', 'counted', '0', '0', '1', '2', '3', '4', '5'),
  ('d90c7946e4efba91512fc0bd2836c2b9', 'café', '', '0', '0', '0', '0', '0', '0', '0');

insert into onceward_horizons (operation, forgotten_until) overriding system value values
  ('134342603794386', '1799086772433');

delete from onceward_migrations;

insert into onceward_migrations (version) overriding system value values
  (1);

insert into onceward_outbox (id, application, message_id, topic, stream, sequence, previous, created_at, attempts, due_at, error, extras, body) overriding system value values
  ('2', 'café', '56eb51c5-9d91-4626-b4e1-05103cff8356', 'débité', '10a862bc666a76c6e464fade4e8de7c3', '2', '1', '1799086772801', 1, '1799086773322', convert_to('{"name":"Error","message":"The queue é is full.","stack":"Error: The queue é is full."}', 'utf8'), convert_to('{"orderBy":["tenant é","7"],"headers":{"trace":"é😀","quote":"''\"\\"}}', 'utf8'), convert_to('{"n":2}', 'utf8')),
  ('4', 'café', 'f98b453b-3b8d-4c46-8a94-d7a55c285c9b', 'débité', '10a862bc666a76c6e464fade4e8de7c3', '4', '2', '1799086772805', 0, '9007199254740991', null, convert_to('{"orderBy":["tenant é","7"],"headers":{"trace":"é😀","quote":"''\"\\"}}', 'utf8'), convert_to('{"n":4}', 'utf8')),
  ('6', 'café', 'b83dfef1-9836-4b49-bdec-1ac3840b7f1d', 'mail', null, null, null, '1799086773104', 0, null, null, null, convert_to('{"id":18446744073709551616,"text":"é😀\u0000"}', 'utf8')),
  ('7', 'café', 'af1ce507-1116-4a28-b971-dcaf49f014fd', 'mail', null, null, null, '1799086773110', 0, null, null, convert_to('{"headers":{"trace":"é😀","quote":"''\"\\"}}', 'utf8'), convert_to('{"b":1,"a":[2]}', 'utf8'));

insert into onceward_parked (id, application, consumer, digest, reason, lane, place, record_id, horizon, attempts, interruptions, parked_at, due_at, owner, awaits, turn, gate, size, detail, envelope, body) overriding system value values
  ('1', 'café', 'deltas', 'a4ef2c7d212124ec3a869b6fa9f3797a', 'early', null, '0', 'cfe0db9a-2b66-2740-72cd-577a0ceab085', '0', 0, 0, '1799086772612', null, null, '128b20377e60de9a23cd5c707d712b3b', '5', convert_to('{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"5","previous":"4","origin":"0"}}', 'utf8'), 7, convert_to('{"operation":"delta","key":["tenant é","7","5"]}', 'utf8'), convert_to('{"headers":{}}', 'utf8'), convert_to('{"n":5}', 'utf8')),
  ('2', 'café', 'deltas', '7a9253a67443920ab8110a7339f78038', 'discarded', null, '0', null, '0', 0, 0, '1799086772621', null, null, '128b20377e60de9a23cd5c707d712b3b', '4', convert_to('{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"4","previous":"3","origin":"0"}}', 'utf8'), 0, convert_to('{}', 'utf8'), convert_to('{}', 'utf8'), convert_to('{}', 'utf8')),
  ('3', 'café', 'deltas', 'cc2792594a91425dcffbc3ef57204664', 'early', null, '0', 'f6746850-c189-1221-2502-f3f932a5ea0a', '0', 0, 0, '1799086772633', null, null, '128b20377e60de9a23cd5c707d712b3b', '3', convert_to('{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"3","previous":"2","origin":"0"}}', 'utf8'), 7, convert_to('{"operation":"delta","key":["tenant é","7","3"]}', 'utf8'), convert_to('{"headers":{}}', 'utf8'), convert_to('{"n":3}', 'utf8')),
  ('4', 'café', 'débits', '25199432215e755e532510e183c050e4', 'failed', 'd0cf633e0ec0dfcdf6f11a8db66d74be', '0', '828056ea-c462-f605-50bf-f7836efa393d', '0', 1, 0, '1799086772661', '1799088298601', null, null, null, null, 29, convert_to('{"operation":"debit","key":["1"],"orderBy":["account é"],"error":{"name":"RangeError","message":"The ledger é is down.","code":"E_DOWN","stack":"RangeError: The ledger é is down."}}', 'utf8'), convert_to('{"id":"m-é1","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', 'utf8'), convert_to('{ "id": 1, "note": "é😀" }', 'utf8')),
  ('5', 'café', 'débits', '5eaa005a3761a7b605111e9a9c7e6fa1', 'held', 'd0cf633e0ec0dfcdf6f11a8db66d74be', '1', '9f3ff9e2-1046-82e4-f9b0-4f5a539cfb6c', '0', 0, 0, '1799086772670', null, null, null, null, null, 29, convert_to('{"operation":"debit","key":["2"],"orderBy":["account é"]}', 'utf8'), convert_to('{"id":"m-é2","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', 'utf8'), convert_to('{ "id": 2, "note": "é😀" }', 'utf8')),
  ('6', 'café', 'débits', '55c975b57c57078a6629c6034a638cc7', 'held', 'd0cf633e0ec0dfcdf6f11a8db66d74be', '2', 'be0e116e-ce49-fc80-b147-61dc8457ed9b', '0', 0, 0, '1799086772683', null, null, null, null, null, 29, convert_to('{"operation":"debit","key":["3"],"orderBy":["account é"]}', 'utf8'), convert_to('{"id":"m-é3","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', 'utf8'), convert_to('{ "id": 3, "note": "é😀" }', 'utf8')),
  ('7', 'café', 'credits', '3e0a39480eed08e67c5830b67e37972b', 'failed', 'b5ee186a9102c1c00c1977e4ba3ef807', '0', '9ee6c794-36c7-f3fd-ab52-f1a628a43b74', '0', 1, 0, '1799086772699', null, null, null, null, null, 29, convert_to('{"operation":"credit","key":["1"],"orderBy":["account é"],"error":{"name":"Error","message":"down","stack":"Error: down"}}', 'utf8'), convert_to('{"id":"m-é1","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', 'utf8'), convert_to('{ "id": 1, "note": "é😀" }', 'utf8')),
  ('8', 'café', 'blobs', '9495037c91be5401e62d94fa13960b08', 'undecodable', null, '0', null, null, 0, 0, '1799086772721', null, null, null, null, null, 7, convert_to('{"error":{"name":"TypeError","message":"The encoded data was not valid for encoding utf-8","code":"ERR_ENCODING_INVALID_ENCODED_DATA","stack":"TypeError: The encoded data was not valid for encoding utf-8"}}', 'utf8'), convert_to('{"id":"m-é","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', 'utf8'), '\x00fffe275c0a80'),
  ('9', 'café', 'blobs', '5a07f412e8c396eb403263d39f669eb2', 'undecodable', null, '0', null, null, 0, 0, '1799086772733', null, null, null, null, null, 0, convert_to('{"error":{"name":"OncewardError","message":"The record is a tombstone, and has no value. Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set.","code":"INVALID_INPUT","stack":"OncewardError: The record is a tombstone, and has no value. Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set."}}', 'utf8'), convert_to('{"topic":"users","headers":{},"orderingKey":"user-1","tombstone":true}', 'utf8'), convert_to('', 'utf8')),
  ('10', 'café', 'mails', '0db18cc92c8f049f00c0092379bace3f', 'unknown', 'f4f427bec22a7f3ced7a50e1ccb7492f', '0', '5a80abf5-2bd5-3601-ea6e-b9f85bf00932', '0', 1, 0, '1799086773163', null, null, null, null, null, 15, convert_to('{"operation":"mail","key":["é","1"],"error":{"name":"OncewardError","message":"A call of ''mail'' may or may not have happened: The provider é timed out. Ask the other system, and give its answer to once.admin.unknown.resolve().","code":"UNKNOWN_OUTCOME","stack":"OncewardError: A call of ''mail'' may or may not have happened: The provider é timed out. Ask the other system, and give its answer to once.admin.unknown.resolve()."}}', 'utf8'), convert_to('{"headers":{}}', 'utf8'), convert_to('{"id":["é",1]}', 'utf8'));

insert into onceward_positions (id, value, origin, fingerprint) overriding system value values
  ('1148effa-fd9d-aa1e-5d03-c3094fe5b819', '4611686018427387904', '4611686018427387904', 'd79362e8-484b-a8ad-7498-97653ab3e863'),
  ('128b2037-7e60-de9a-23cd-5c707d712b3b', '1', '1', 'd5a49d0a-db50-629f-4a7f-6331066718dd'),
  ('34034070-3def-47fa-1c56-8958c72898b6', '6', '5', 'b96f801c-e840-e08f-cfa0-5595b262d5c1'),
  ('69144c23-5e93-f828-4462-bd6d6e038111', '1', '1', '58426bc2-200b-214d-96d8-6d42cbf3dd7d'),
  ('926a99c9-223a-9e5c-7066-34ecfc7e41c7', 'ouverté', 'ouverté', 'e30fba12-3cef-1226-3d1f-358d23d12efa');

insert into onceward_producers (application, id) overriding system value values
  ('café', 'c16a281b-7f40-42d5-bf74-819385b2843e');

insert into onceward_records (id, operation, created_at, expires_at, fingerprint, result) overriding system value values
  ('02359221-7dca-453a-fd53-0feb0a3f02c3', '37023580588317', '1799086772412', '1801678772412', 'e34c4982-687c-f1d5-caad-9069ea5d84cb', convert_to('v[9]', 'utf8')),
  ('051329df-48d9-00ad-781b-e752afbb62ab', '228044308278810', '1799086772582', '1801678772582', '918bf68a-b7c8-e37d-9271-2f1afa62b27c', convert_to('v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]', 'utf8')),
  ('0c7b6a04-9680-e0d2-deaf-e8d46d01f37c', '37023580588317', '1799086772407', '1801678772407', 'cb65f3db-f41a-0faf-f788-948f769c7963', convert_to('v[2]', 'utf8')),
  ('0f550d23-510d-281f-c421-24ab8f58c677', '37023580588317', '1799086772412', '1801678772412', 'c0181ae4-3eb9-4ea0-884b-0067b60045f0', convert_to('v[10]', 'utf8')),
  ('13bc5474-147f-bddc-002e-5e2a390d83cf', '211203600921155', '1799086772419', '1799088572419', 'e30fba12-3cef-1226-3d1f-358d23d12efa', null),
  ('1630f3eb-d3dd-f87f-7dea-ccc8e4ceae3e', '37023580588317', '1799086772410', '1801678772410', '0c0aff6e-52ed-e0a0-b10b-72af9fc57466', convert_to('v[6]', 'utf8')),
  ('333bf28f-9564-b22d-0b45-c7fb13340593', '233956672834385', '1799086772403', '1801678772403', 'fe28a5f1-c614-f180-7ed6-aa5a584e178d', convert_to('v["250c"]', 'utf8')),
  ('35689770-5efb-3f0a-c944-3bc154e1a554', '255258054467144', '1799086772598', '1801678772598', '58426bc2-200b-214d-96d8-6d42cbf3dd7d', null),
  ('3a871db5-ce01-c0be-f523-fde70acf6257', '228044308278810', '1799086772588', '1801678772588', '07668db8-221a-130c-1625-2c213c066229', convert_to('r[[1,2],"onceward.response",{"status":3,"headers":4,"body":7},402,{"content-type":5,"location":6},"image/png","/charges/1",["Buffer",8],[9],"AP+ACg=="]', 'utf8')),
  ('3e6f1f2b-a6c0-d338-ae08-a652c24eb5f1', '89086308237624', '1799086772393', '1801678772393', '433d779b-f635-79d7-4b12-bab0a06674e0', convert_to('v[{"field":-1,"list":1,"holes":2},[-1],[-2,3,-2],"x"]', 'utf8')),
  ('4093c63f-9060-43a8-bbd1-7c1022c31631', '89086308237624', '1799086772382', '1801678772382', 'bf62de39-8691-97c1-e616-f58c3267f5f2', convert_to('v[null]', 'utf8')),
  ('45d93a7c-313e-4ac2-65a4-8fcc02ec775a', '89086308237624', '1799086772385', '1801678772385', 'aa5ad922-95ff-cf0c-7208-24d7b857d5b8', convert_to('v-3', 'utf8')),
  ('5a6e9012-62ef-5a66-3e6b-67cdc424b354', '219446147517307', '1799086772415', '1801678772415', '81f8b5b9-0385-d59d-5cc9-41fa7440dd52', null),
  ('5a80abf5-2bd5-3601-ea6e-b9f85bf00932', '209718684263707', '1799086773148', null, 'ed47b437-4c1c-bc1c-eb3e-7a0e65d57d6b', convert_to('p', 'utf8')),
  ('5f8963e5-084b-9284-5d13-96ebfbf297b5', '219446147517307', '1799086772414', '1801678772414', '67455042-328f-6f90-aae7-5dc988a7a8a7', null),
  ('63b81856-14cb-57eb-b5a6-add55c364c05', '37023580588317', '1799086772409', '1801678772409', '29395d3f-7539-e63b-81d8-668d7fd5d59e', convert_to('v[5]', 'utf8')),
  ('63f7ce33-80fb-4e58-997f-4c84198cef8b', '37023580588317', '1799086772411', '1801678772411', 'ec3b163a-2afe-bc03-7a68-d014e7cfdfcd', convert_to('v[8]', 'utf8')),
  ('6912d25d-1547-7b32-20de-758a323aedb3', '76913953517824', '1799086772599', '1801678772599', 'e30fba12-3cef-1226-3d1f-358d23d12efa', null),
  ('6be1df61-8907-2ae7-c084-d403b520fb00', '89086308237624', '1799086772401', '1801678772401', '4a173abe-c3a2-6ff4-d456-71a786bcbc82', convert_to('v[[1,1,3],{"same":2},true,{"name":4,"self":3},"loop"]', 'utf8')),
  ('6c222ca6-6815-5f28-fa4a-d697e59193b0', '37023580588317', '1799086772408', '1801678772408', 'dea88ccd-d0fa-ce99-0408-851141273c1f', convert_to('v[4]', 'utf8')),
  ('6f22dfc8-4d91-ddc6-d93f-37773b134801', '89086308237624', '1799086772377', '1801678772377', '1ca4824c-6837-54bd-e044-aca2ccfd6bdc', null),
  ('730d3176-fd2e-28d8-a089-9222c52cc5bb', '57417939369619', '1799086772418', '1801678772418', 'e30fba12-3cef-1226-3d1f-358d23d12efa', null),
  ('733fed32-ddf5-7cd8-13cd-1d456be53421', '59784617363199', '1799086773193', null, 'b4b7ba89-8e47-e158-18ca-005e3c98c843', convert_to('p', 'utf8')),
  ('77d429bd-f04c-814d-8d0e-92ac39ebb551', '37023580588317', '1799086772406', '1801678772406', '9474fb1c-dec6-1961-a8fc-e26f02f8a66d', convert_to('v[1]', 'utf8')),
  ('79c0a089-f14c-157c-a752-a63b390ea8c8', '157975417000327', '1799086773186', null, 'b4b7ba89-8e47-e158-18ca-005e3c98c843', convert_to('p', 'utf8')),
  ('7c46abc5-3edd-7ab0-eb5b-c11645fc6e60', '89086308237624', '1799086772395', '1801678772395', '6ce64af7-4ef9-ecf5-e0b5-bc4c09c5d857', convert_to('v[[-7,1000,999,1],"last"]', 'utf8')),
  ('7cfea3dc-a7a3-405b-4ae0-4ae1a9112bbe', '89086308237624', '1799086772388', '1801678772388', '19140688-4a75-f25e-6d69-08580341bb3b', convert_to('v[{"yes":1,"no":2,"list":3,"empty":9},true,false,[4,5,6,7,8],0,-1.5,1e+21,"text",null,{}]', 'utf8')),
  ('7d18dd3f-4f0a-b6fd-aa40-80482608fc32', '219446147517307', '1799086772417', '1801678772417', '149bed8a-dabf-5e36-acb2-af9981e62231', null),
  ('7d40d2d5-7c2b-37e9-b1c8-09709bd2ba18', '228044308278810', '1799086772591', '1801678772591', '673458d5-e9f3-958e-b627-9a64d61e89da', convert_to('v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]', 'utf8')),
  ('8ea41687-174b-a894-04ab-f43ef3bc82f7', '219446147517307', '1799086772415', '1801678772415', '73ae9ba9-9c62-9885-cefe-3278e8603ed3', null),
  ('90f6fe16-ee39-3d7c-3894-2d7e3bd3e63c', '89086308237624', '1799086772397', '1801678772397', '6c9591f6-ffa5-46f9-9d28-51a5d0a30122', convert_to('v[[1,4,7,10],["Buffer",2],[3],"AP+A",["Buffer",5],[6],"",["Bytes",8],[9],"AQI=",["ArrayBuffer","Aw=="]]', 'utf8')),
  ('91101dfa-3d1b-5d09-1532-dd0a13d9f05f', '117949864088631', '1799086772453', '1801678772453', '9df49973-0be3-24f4-b3b1-1dafd02e2151', convert_to('r[[1,-1],"no"]', 'utf8')),
  ('93ec98af-da53-c0c2-c2f8-edb1d45617d9', '89086308237624', '1799086772392', '1801678772392', 'ccdb9e8e-1206-ecf2-2fea-0718a16673fd', convert_to('v[[1,2,3],"","é😀","nul\u0000 quote''\" slash\\ line\n \u003Ctag> \u2028"]', 'utf8')),
  ('974f9b8e-0e70-706d-be48-b0a52e1e0663', '205158719392584', '1799086773219', null, 'b4b7ba89-8e47-e158-18ca-005e3c98c843', convert_to('p', 'utf8')),
  ('995f75e0-4a62-0fc7-65c8-d4a4126b8cdc', '232190182036743', '1799086773248', '1801678773248', 'b4b7ba89-8e47-e158-18ca-005e3c98c843', convert_to('v[{"reserve":1,"charge":6,"ship":-1},["Map",2,3],"shelf",["Buffer",4],[5],"/w==",{"boxed":7},["Map",2,8],["Buffer",9],[5]]', 'utf8')),
  ('9c0e3f85-aa7d-fc30-2c54-08104be64f27', '37023580588317', '1799086772405', '1801678772405', 'dbf859a5-ef0b-b262-e17c-04e6b4fe57fc', convert_to('v[0]', 'utf8')),
  ('9da8a385-0651-a239-c4b1-a83e21646cf6', '89086308237624', '1799086772398', '1801678772398', 'df25a433-f823-2111-8f29-bfe253ee97b5', convert_to('v[[1,3,5,7],["Int16Array",2],["ArrayBuffer","/v8DAA=="],["Float64Array",4],["ArrayBuffer","mpmZmZmZuT8="],["BigInt64Array",6],["ArrayBuffer","+/////////8="],["DataView",8],["ArrayBuffer","CQ=="]]', 'utf8')),
  ('a16fbbef-8df3-4225-b60e-fd6e474126a7', '142558875979560', '1799086773107', '1801678773107', '98f4c80f-a160-f1b8-94f7-58fac3021259', convert_to('v["af1ce507-1116-4a28-b971-dcaf49f014fd"]', 'utf8')),
  ('a60d7407-358a-2559-d286-024dbd6019ec', '37023580588317', '1799086772411', '1801678772411', 'a1ee20c1-752c-d51f-75ab-74a88636535a', convert_to('v[7]', 'utf8')),
  ('afbf44a5-5ab5-1b9d-217c-e6617f896de7', '89086308237624', '1799086772399', '1801678772399', '505d89be-246d-e175-0cc8-ab015b60ef0c', convert_to('v[["Map",1,3,6,7],{"k":2},1,["Set",4,5],["BigInt","2"],"two","b",["Map"]]', 'utf8')),
  ('b05bdf3d-11a5-eb80-8af1-b3abf760cd1c', '89086308237624', '1799086772391', '1801678772391', '745d2931-26ee-f0ae-4204-ae5734e50f2f', convert_to('v[[-6,-4,-5,-3,1,2],9007199254740991,["BigInt","-1180591620717411303424"]]', 'utf8')),
  ('b0812456-c001-78a1-5a5f-1857928a9528', '219446147517307', '1799086772416', '1801678772416', 'ab2c201f-c1d6-9857-9558-51434f45d2c9', null),
  ('ba4b84b8-1356-f9a7-a599-e79d50d9acd7', '95555056990013', '1799086772419', null, 'e30fba12-3cef-1226-3d1f-358d23d12efa', null),
  ('bb18d9fe-1e72-bac9-2bf8-9f263093e913', '89086308237624', '1799086772396', '1801678772396', 'd5e81879-1df4-8410-0fd7-2243320ca4bb', convert_to('v[[1,2],["Date","2020-02-29T12:34:56.789Z"],["Date","1969-12-31T23:59:59.999Z"]]', 'utf8')),
  ('bfff7495-310d-4fa6-0aa7-2e1677a610b8', '228044308278810', '1799086772578', '1801678772578', '0e80271f-2379-522c-4da4-9a14ad2d5c5c', convert_to('v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]', 'utf8')),
  ('c04ccf3b-148b-3ada-3504-3a3e4d33f6cf', '118139958194734', '1799086772418', '1801678772418', null, null),
  ('c107c238-b5e9-f69b-e142-cdf0f1ebd09e', '15581321118422', '1799086773207', null, 'b4b7ba89-8e47-e158-18ca-005e3c98c843', convert_to('p', 'utf8')),
  ('c3a65704-8df1-61cd-6c40-907f4a6017f5', '209184543897659', '1799086772417', '1801678772417', 'ea254ed0-a3fd-310d-4308-96fe526f57e9', null),
  ('de30770f-c791-bfd9-8cf6-d85d608e2a3a', '37023580588317', '1799086772407', '1801678772407', 'dde1bc60-5e1b-dfdb-3651-e62aa8a4db35', convert_to('v[3]', 'utf8')),
  ('e292e244-e090-9a86-848f-ca40471f3cb0', '233956672834385', '1799086772405', '1801678772405', '9df49973-0be3-24f4-b3b1-1dafd02e2151', convert_to('r[[1,2],"insufficient_funds",{"short":3,"at":4},["BigInt","5"],["Date","1970-01-01T00:00:00.000Z"]]', 'utf8')),
  ('e54d9db0-465c-87cd-d425-e219c87bce64', '89086308237624', '1799086772400', '1801678772400', '2778af80-519a-df9d-4898-0cf9ed81954a', convert_to('v[[1,2,3],["RegExp","a.b","gu"],["URL","https://example.com/%C3%A9?q=1"],["null","bare",4],1]', 'utf8')),
  ('e6343f9d-a06c-97c5-1a41-baf85abe09ac', '117949864088631', '1799086772446', '1801678772446', 'f2cd677c-83d1-4a2c-4ff0-1b40123b4881', null),
  ('f2d13ed8-059a-4736-c646-e84bc3ba58f9', '219446147517307', '1799086772414', '1801678772414', '5fddda05-44d6-e98b-4cc5-0423190bda88', null),
  ('fc311d27-cd0d-b692-cb1c-729d6bd3a560', '219446147517307', '1799086772413', '1801678772413', '0dd7f054-57b1-0d24-9ab9-e17823b85982', null);

insert into onceward_relays (id, application, owner, leads_until) overriding system value values
  ('f532b73b290c0f5a7bb04fea7bd6efc5', 'café', '648d8551-bab5-4658-8d3e-ec488754fce6', '1799086773097');

insert into onceward_runs (id, operation, started_at, leased_until, due_at, stamp, progress) overriding system value values
  ('5a80abf5-2bd5-3601-ea6e-b9f85bf00932', '209718684263707', '1799086773148', '1799086773155', null, 'N_q2QnJFsEaA17', convert_to('{"application":"café","operation":"mail","key":["é","1"],"fingerprint":"ed47b4374c1cbc1ceb3e7a0e65d57d6b","keepMs":2592000000,"finished":[],"doubt":{"action":"call","since":1799086773148},"trouble":{"failures":1,"action":"call","error":{"name":"Error","message":"The provider é timed out.","stack":"Error: The provider é timed out."}}}', 'utf8')),
  ('733fed32-ddf5-7cd8-13cd-1d456be53421', '59784617363199', '1799086773193', '1799086773203', '1799086773278', 'N_q2QnJFsEaA1b', convert_to('{"application":"café","operation":"book","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"input":"v[{\"id\":1,\"cents\":2,\"placedAt\":3,\"note\":4},1,[\"BigInt\",\"250\"],[\"Date\",\"1970-01-01T00:00:00.000Z\"],\"é😀\"]","finished":[["call","v[[\"Map\",1,2],\"shelf\",[\"Buffer\",3],[4],\"/w==\"]"]],"trouble":{"failures":1,"action":"record","error":{"name":"Error","message":"down","stack":"Error: down"}}}', 'utf8')),
  ('79c0a089-f14c-157c-a752-a63b390ea8c8', '157975417000327', '1799086773186', '1799088573186', null, 'N_q2QnJFsEaA18', convert_to('{"application":"café","operation":"charge","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"finished":[],"doubt":{"action":"call"}}', 'utf8')),
  ('974f9b8e-0e70-706d-be48-b0a52e1e0663', '205158719392584', '1799086773219', '1799088573236', '1799088573236', 'N_q2QnJFsEaA1h', convert_to('{"application":"café","operation":"unlucky","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"isSaga":true,"input":"v[{\"id\":1,\"cents\":2,\"placedAt\":3,\"note\":4},1,[\"BigInt\",\"250\"],[\"Date\",\"1970-01-01T00:00:00.000Z\"],\"é😀\"]","finished":[["reserve","v[\"reserve\"]"],["charge","v[{\"boxed\":1},\"charge\"]"]],"doubt":{"action":"undo charge","since":1799086773235},"rejection":"r[[1,2],\"no_courier\",{\"tried\":3},[\"BigInt\",\"2\"]]"}', 'utf8')),
  ('c107c238-b5e9-f69b-e142-cdf0f1ebd09e', '15581321118422', '1799086773207', '1799088573211', '1799088573211', 'N_q2QnJFsEaA1d', convert_to('{"application":"café","operation":"checkout","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"isSaga":true,"input":"v[{\"id\":1,\"cents\":2,\"placedAt\":3,\"note\":4},1,[\"BigInt\",\"250\"],[\"Date\",\"1970-01-01T00:00:00.000Z\"],\"é😀\"]","finished":[["reserve","v[[\"Map\",1,2],\"shelf\",[\"Buffer\",3],[4],\"/w==\"]"]],"doubt":{"action":"charge","since":1799086773207}}', 'utf8'));

insert into onceward_sightings (digest, times, seen_at) overriding system value values
  ('935e21b3091d8d356f4e915f866df9dc', 1, '1799086772792');

insert into onceward_streams (id, issued, kept, previous) overriding system value values
  ('10a862bc666a76c6e464fade4e8de7c3', '5', '4', '4');

select setval('onceward_fence', 18);
select setval('onceward_outbox_id_seq', 7);
select setval('onceward_parked_id_seq', 10);
