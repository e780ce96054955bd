-- onceward, version 1
create table onceward_migrations (
  version integer primary key
) strict;

create table onceward_records (
  id text primary key,
  operation integer not null,
  created_at integer not null,
  expires_at integer,
  fingerprint text,
  result blob
) strict, without rowid;
create index onceward_records_expiry on onceward_records (expires_at) where expires_at is not null;

create table onceward_horizons (
  operation integer primary key,
  forgotten_until integer not null
) strict;

create table onceward_runs (
  id text primary key,
  operation integer not null,
  started_at integer not null,
  leased_until integer not null,
  due_at integer,
  stamp text not null,
  progress blob not null
) strict, without rowid;
create index onceward_runs_due on onceward_runs (operation, due_at) where due_at is not null;

create table onceward_fence (
  id integer primary key,
  value integer not null
) strict;
insert into onceward_fence (id, value) values (1, 0);

create table onceward_parked (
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
create index onceward_parked_lane on onceward_parked (lane, place, id) where lane is not null;
create index onceward_parked_reason on onceward_parked (application, reason, consumer, id);
create index onceward_parked_record on onceward_parked (record_id);
create index onceward_parked_due on onceward_parked (application, consumer, due_at, reason) where due_at is not null;
create index onceward_parked_waits on onceward_parked (application, consumer, awaits, turn) where awaits is not null;

create table onceward_sightings (
  digest text primary key,
  times integer not null,
  seen_at integer not null
) strict, without rowid;

create table onceward_positions (
  id text primary key,
  value text,
  origin text,
  fingerprint text
) strict, without rowid;

create table onceward_outbox (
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
create index onceward_outbox_ready on onceward_outbox (application, id) where due_at is null;
create index onceward_outbox_due on onceward_outbox (application, due_at) where due_at is not null;
create index onceward_outbox_refused on onceward_outbox (id) where attempts > 0;
create index onceward_outbox_stream on onceward_outbox (stream, sequence) where stream is not null;

-- issued: the last sequence number. kept: the last that has not been discarded. previous: kept, before the last issue.
create table onceward_streams (
  id text primary key,
  issued integer not null,
  kept integer not null,
  previous integer not null
) strict, without rowid;

create table onceward_producers (
  application text primary key,
  id text not null
) strict;

create table onceward_relays (
  id text primary key,
  application text not null,
  owner text not null,
  leads_until integer not null
) strict;

create table onceward_counts (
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
create index onceward_counts_span on onceward_counts (span, starts_at);

insert into onceward_migrations (version) values (1);


insert into onceward_counts (id, application, name, span, starts_at, applied, replayed, rejected, failed, other) values
  ('7ef3e68e51baec6e0bece9cc785b5ad2', 'café', 'counted', 60000, 1799086740000, 1, 2, 3, 4, 5),
  ('9947491795ced8ac0ceeb405f6940fd0', 'café', 'counted', 3600000, 1799085600000, 1, 2, 3, 4, 5),
  ('a0410a0d0c35614bd80bbd053453d34a', 'café', 'counted', 0, 0, 1, 2, 3, 4, 5),
  ('d90c7946e4efba91512fc0bd2836c2b9', 'café', '', 0, 0, 0, 0, 0, 0, 0);

delete from onceward_fence;

insert into onceward_fence (id, value) values
  (1, 14);

insert into onceward_horizons (operation, forgotten_until) values
  (134342603794386, 1799086766623);

delete from onceward_migrations;

insert into onceward_migrations (version) values
  (1);

insert into onceward_outbox (id, application, message_id, topic, stream, sequence, previous, created_at, attempts, due_at, error, extras, body) values
  (2, 'café', '00301160-5bd2-45ce-9f7e-d519fd19562c', 'débité', '10a862bc666a76c6e464fade4e8de7c3', 2, 1, 1799086766837, 1, 1799086767391, cast('{"name":"Error","message":"The queue é is full.","stack":"Error: The queue é is full."}' as blob), cast('{"orderBy":["tenant é","7"],"headers":{"trace":"é😀","quote":"''\"\\"}}' as blob), cast('{"n":2}' as blob)),
  (4, 'café', '8252f9e4-c185-4c74-b53c-a632cea2b2a3', 'débité', '10a862bc666a76c6e464fade4e8de7c3', 4, 2, 1799086766840, 0, 9007199254740991, null, cast('{"orderBy":["tenant é","7"],"headers":{"trace":"é😀","quote":"''\"\\"}}' as blob), cast('{"n":4}' as blob)),
  (6, 'café', '9717c345-ab5e-450b-86bc-dc0b8032598a', 'mail', null, null, null, 1799086767074, 0, null, null, null, cast('{"id":18446744073709551616,"text":"é😀\u0000"}' as blob)),
  (7, 'café', '68dc34af-92db-4f96-8e72-9f9bc8952fb9', 'mail', null, null, null, 1799086767078, 0, null, null, cast('{"headers":{"trace":"é😀","quote":"''\"\\"}}' as blob), cast('{"b":1,"a":[2]}' as blob));

insert into onceward_parked (id, application, consumer, digest, reason, lane, place, record_id, horizon, attempts, interruptions, parked_at, due_at, owner, awaits, turn, gate, size, detail, envelope, body) values
  (1, 'café', 'deltas', 'a4ef2c7d212124ec3a869b6fa9f3797a', 'early', null, 0, 'cfe0db9a2b66274072cd577a0ceab085', 0, 0, 0, 1799086766771, null, null, '128b20377e60de9a23cd5c707d712b3b', 5, cast('{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"5","previous":"4","origin":"0"}}' as blob), 7, cast('{"operation":"delta","key":["tenant é","7","5"]}' as blob), cast('{"headers":{}}' as blob), cast('{"n":5}' as blob)),
  (2, 'café', 'deltas', '7a9253a67443920ab8110a7339f78038', 'discarded', null, 0, null, 0, 0, 0, 1799086766773, null, null, '128b20377e60de9a23cd5c707d712b3b', 4, cast('{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"4","previous":"3","origin":"0"}}' as blob), 0, cast('{}' as blob), cast('{}' as blob), cast('{}' as blob)),
  (3, 'café', 'deltas', 'cc2792594a91425dcffbc3ef57204664', 'early', null, 0, 'f6746850c18912212502f3f932a5ea0a', 0, 0, 0, 1799086766775, null, null, '128b20377e60de9a23cd5c707d712b3b', 3, cast('{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"3","previous":"2","origin":"0"}}' as blob), 7, cast('{"operation":"delta","key":["tenant é","7","3"]}' as blob), cast('{"headers":{}}' as blob), cast('{"n":3}' as blob)),
  (4, 'café', 'débits', '25199432215e755e532510e183c050e4', 'failed', 'd0cf633e0ec0dfcdf6f11a8db66d74be', 0, '828056eac462f60550bff7836efa393d', 0, 1, 0, 1799086766789, 1799088413704, null, null, null, null, 29, cast('{"operation":"debit","key":["1"],"orderBy":["account é"],"error":{"name":"RangeError","message":"The ledger é is down.","code":"E_DOWN","stack":"RangeError: The ledger é is down."}}' as blob), cast('{"id":"m-é1","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}' as blob), cast('{ "id": 1, "note": "é😀" }' as blob)),
  (5, 'café', 'débits', '5eaa005a3761a7b605111e9a9c7e6fa1', 'held', 'd0cf633e0ec0dfcdf6f11a8db66d74be', 1, '9f3ff9e2104682e4f9b04f5a539cfb6c', 0, 0, 0, 1799086766793, null, null, null, null, null, 29, cast('{"operation":"debit","key":["2"],"orderBy":["account é"]}' as blob), cast('{"id":"m-é2","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}' as blob), cast('{ "id": 2, "note": "é😀" }' as blob)),
  (6, 'café', 'débits', '55c975b57c57078a6629c6034a638cc7', 'held', 'd0cf633e0ec0dfcdf6f11a8db66d74be', 2, 'be0e116ece49fc80b14761dc8457ed9b', 0, 0, 0, 1799086766801, null, null, null, null, null, 29, cast('{"operation":"debit","key":["3"],"orderBy":["account é"]}' as blob), cast('{"id":"m-é3","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}' as blob), cast('{ "id": 3, "note": "é😀" }' as blob)),
  (7, 'café', 'credits', '3e0a39480eed08e67c5830b67e37972b', 'failed', 'b5ee186a9102c1c00c1977e4ba3ef807', 0, '9ee6c79436c7f3fdab52f1a628a43b74', 0, 1, 0, 1799086766808, null, null, null, null, null, 29, cast('{"operation":"credit","key":["1"],"orderBy":["account é"],"error":{"name":"Error","message":"down","stack":"Error: down"}}' as blob), cast('{"id":"m-é1","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}' as blob), cast('{ "id": 1, "note": "é😀" }' as blob)),
  (8, 'café', 'blobs', '9495037c91be5401e62d94fa13960b08', 'undecodable', null, 0, null, null, 0, 0, 1799086766811, null, null, null, null, null, 7, cast('{"error":{"name":"TypeError","message":"The encoded data was not valid for encoding utf-8","code":"ERR_ENCODING_INVALID_ENCODED_DATA","stack":"TypeError: The encoded data was not valid for encoding utf-8"}}' as blob), cast('{"id":"m-é","topic":"débits","headers":{"b":"quote''\" slash\\ nul\u0000","a":"😀","lone":"\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}' as blob), x'00fffe275c0a80'),
  (9, 'café', 'blobs', '5a07f412e8c396eb403263d39f669eb2', 'undecodable', null, 0, null, null, 0, 0, 1799086766815, null, null, null, null, null, 0, cast('{"error":{"name":"OncewardError","message":"The record is a tombstone, and has no value. Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set.","code":"INVALID_INPUT","stack":"OncewardError: The record is a tombstone, and has no value. Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set."}}' as blob), cast('{"topic":"users","headers":{},"orderingKey":"user-1","tombstone":true}' as blob), cast('' as blob)),
  (10, 'café', 'mails', '0db18cc92c8f049f00c0092379bace3f', 'unknown', 'f4f427bec22a7f3ced7a50e1ccb7492f', 0, '5a80abf52bd53601ea6eb9f85bf00932', 0, 1, 0, 1799086767099, null, null, null, null, null, 15, cast('{"operation":"mail","key":["é","1"],"error":{"name":"OncewardError","message":"A call of ''mail'' may or may not have happened: The provider é timed out. Ask the other system, and give its answer to once.admin.unknown.resolve().","code":"UNKNOWN_OUTCOME","stack":"OncewardError: A call of ''mail'' may or may not have happened: The provider é timed out. Ask the other system, and give its answer to once.admin.unknown.resolve()."}}' as blob), cast('{"headers":{}}' as blob), cast('{"id":["é",1]}' as blob));

insert into onceward_positions (id, value, origin, fingerprint) values
  ('1148effafd9daa1e5d03c3094fe5b819', '4611686018427387904', '4611686018427387904', 'd79362e8484ba8ad749897653ab3e863'),
  ('128b20377e60de9a23cd5c707d712b3b', '1', '1', 'd5a49d0adb50629f4a7f6331066718dd'),
  ('340340703def47fa1c568958c72898b6', '6', '5', 'b96f801ce840e08fcfa05595b262d5c1'),
  ('69144c235e93f8284462bd6d6e038111', '1', '1', '58426bc2200b214d96d86d42cbf3dd7d'),
  ('926a99c9223a9e5c706634ecfc7e41c7', 'ouverté', 'ouverté', 'e30fba123cef12263d1f358d23d12efa');

insert into onceward_producers (application, id) values
  ('café', '19803f57-307f-47e1-b5e2-4ceea91ea3d1');

insert into onceward_records (id, operation, created_at, expires_at, fingerprint, result) values
  ('023592217dca453afd530feb0a3f02c3', 37023580588317, 1799086766581, 1801678766581, 'e34c4982687cf1d5caad9069ea5d84cb', cast('v[9]' as blob)),
  ('051329df48d900ad781be752afbb62ab', 228044308278810, 1799086766748, 1801678766748, '918bf68ab7c8e37d92712f1afa62b27c', cast('v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]' as blob)),
  ('0c7b6a049680e0d2deafe8d46d01f37c', 37023580588317, 1799086766565, 1801678766565, 'cb65f3dbf41a0faff788948f769c7963', cast('v[2]' as blob)),
  ('0f550d23510d281fc42124ab8f58c677', 37023580588317, 1799086766588, 1801678766588, 'c0181ae43eb94ea0884b0067b60045f0', cast('v[10]' as blob)),
  ('13bc5474147fbddc002e5e2a390d83cf', 211203600921155, 1799086766617, 1799088566617, 'e30fba123cef12263d1f358d23d12efa', null),
  ('1630f3ebd3ddf87f7deaccc8e4ceae3e', 37023580588317, 1799086766570, 1801678766570, '0c0aff6e52ede0a0b10b72af9fc57466', cast('v[6]' as blob)),
  ('333bf28f9564b22d0b45c7fb13340593', 233956672834385, 1799086766553, 1801678766553, 'fe28a5f1c614f1807ed6aa5a584e178d', cast('v["250c"]' as blob)),
  ('356897705efb3f0ac9443bc154e1a554', 255258054467144, 1799086766759, 1801678766759, '58426bc2200b214d96d86d42cbf3dd7d', null),
  ('3a871db5ce01c0bef523fde70acf6257', 228044308278810, 1799086766752, 1801678766752, '07668db8221a130c16252c213c066229', cast('r[[1,2],"onceward.response",{"status":3,"headers":4,"body":7},402,{"content-type":5,"location":6},"image/png","/charges/1",["Buffer",8],[9],"AP+ACg=="]' as blob)),
  ('3e6f1f2ba6c0d338ae08a652c24eb5f1', 89086308237624, 1799086766532, 1801678766532, '433d779bf63579d74b12bab0a06674e0', cast('v[{"field":-1,"list":1,"holes":2},[-1],[-2,3,-2],"x"]' as blob)),
  ('4093c63f906043a8bbd17c1022c31631', 89086308237624, 1799086766515, 1801678766515, 'bf62de39869197c1e616f58c3267f5f2', cast('v[null]' as blob)),
  ('45d93a7c313e4ac265a48fcc02ec775a', 89086308237624, 1799086766520, 1801678766520, 'aa5ad92295ffcf0c720824d7b857d5b8', cast('v-3' as blob)),
  ('5a6e901262ef5a663e6b67cdc424b354', 219446147517307, 1799086766602, 1801678766602, '81f8b5b90385d59d5cc941fa7440dd52', null),
  ('5a80abf52bd53601ea6eb9f85bf00932', 209718684263707, 1799086767088, null, 'ed47b4374c1cbc1ceb3e7a0e65d57d6b', cast('p' as blob)),
  ('5f8963e5084b92845d1396ebfbf297b5', 219446147517307, 1799086766600, 1801678766600, '67455042328f6f90aae75dc988a7a8a7', null),
  ('63b8185614cb57ebb5a6add55c364c05', 37023580588317, 1799086766568, 1801678766568, '29395d3f7539e63b81d8668d7fd5d59e', cast('v[5]' as blob)),
  ('63f7ce3380fb4e58997f4c84198cef8b', 37023580588317, 1799086766576, 1801678766576, 'ec3b163a2afebc037a68d014e7cfdfcd', cast('v[8]' as blob)),
  ('6912d25d15477b3220de758a323aedb3', 76913953517824, 1799086766760, 1801678766760, 'e30fba123cef12263d1f358d23d12efa', null),
  ('6be1df6189072ae7c084d403b520fb00', 89086308237624, 1799086766551, 1801678766551, '4a173abec3a26ff4d45671a786bcbc82', cast('v[[1,1,3],{"same":2},true,{"name":4,"self":3},"loop"]' as blob)),
  ('6c222ca668155f28fa4ad697e59193b0', 37023580588317, 1799086766567, 1801678766567, 'dea88ccdd0face990408851141273c1f', cast('v[4]' as blob)),
  ('6f22dfc84d91ddc6d93f37773b134801', 89086308237624, 1799086766512, 1801678766512, '1ca4824c683754bde044aca2ccfd6bdc', null),
  ('730d3176fd2e28d8a0899222c52cc5bb', 57417939369619, 1799086766614, 1801678766614, 'e30fba123cef12263d1f358d23d12efa', null),
  ('733fed32ddf57cd813cd1d456be53421', 59784617363199, 1799086767122, null, 'b4b7ba898e47e15818ca005e3c98c843', cast('p' as blob)),
  ('77d429bdf04c814d8d0e92ac39ebb551', 37023580588317, 1799086766563, 1801678766563, '9474fb1cdec61961a8fce26f02f8a66d', cast('v[1]' as blob)),
  ('79c0a089f14c157ca752a63b390ea8c8', 157975417000327, 1799086767116, null, 'b4b7ba898e47e15818ca005e3c98c843', cast('p' as blob)),
  ('7c46abc53edd7ab0eb5bc11645fc6e60', 89086308237624, 1799086766535, 1801678766535, '6ce64af74ef9ecf5e0b5bc4c09c5d857', cast('v[[-7,1000,999,1],"last"]' as blob)),
  ('7cfea3dca7a3405b4ae04ae1a9112bbe', 89086308237624, 1799086766523, 1801678766523, '191406884a75f25e6d6908580341bb3b', cast('v[{"yes":1,"no":2,"list":3,"empty":9},true,false,[4,5,6,7,8],0,-1.5,1e+21,"text",null,{}]' as blob)),
  ('7d18dd3f4f0ab6fdaa4080482608fc32', 219446147517307, 1799086766608, 1801678766608, '149bed8adabf5e36acb2af9981e62231', null),
  ('7d40d2d57c2b37e9b1c809709bd2ba18', 228044308278810, 1799086766753, 1801678766753, '673458d5e9f3958eb6279a64d61e89da', cast('v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]' as blob)),
  ('8ea41687174ba89404abf43ef3bc82f7', 219446147517307, 1799086766603, 1801678766603, '73ae9ba99c629885cefe3278e8603ed3', null),
  ('90f6fe16ee393d7c38942d7e3bd3e63c', 89086308237624, 1799086766541, 1801678766541, '6c9591f6ffa546f99d2851a5d0a30122', cast('v[[1,4,7,10],["Buffer",2],[3],"AP+A",["Buffer",5],[6],"",["Bytes",8],[9],"AQI=",["ArrayBuffer","Aw=="]]' as blob)),
  ('91101dfa3d1b5d091532dd0a13d9f05f', 117949864088631, 1799086766632, 1801678766632, '9df499730be324f4b3b11dafd02e2151', cast('r[[1,-1],"no"]' as blob)),
  ('93ec98afda53c0c2c2f8edb1d45617d9', 89086308237624, 1799086766529, 1801678766529, 'ccdb9e8e1206ecf22fea0718a16673fd', cast('v[[1,2,3],"","é😀","nul\u0000 quote''\" slash\\ line\n \u003Ctag> \u2028"]' as blob)),
  ('974f9b8e0e70706dbe48b0a52e1e0663', 205158719392584, 1799086767144, null, 'b4b7ba898e47e15818ca005e3c98c843', cast('p' as blob)),
  ('995f75e04a620fc765c8d4a4126b8cdc', 232190182036743, 1799086767182, 1801678767182, 'b4b7ba898e47e15818ca005e3c98c843', cast('v[{"reserve":1,"charge":6,"ship":-1},["Map",2,3],"shelf",["Buffer",4],[5],"/w==",{"boxed":7},["Map",2,8],["Buffer",9],[5]]' as blob)),
  ('9c0e3f85aa7dfc302c5408104be64f27', 37023580588317, 1799086766561, 1801678766561, 'dbf859a5ef0bb262e17c04e6b4fe57fc', cast('v[0]' as blob)),
  ('9da8a3850651a239c4b1a83e21646cf6', 89086308237624, 1799086766544, 1801678766544, 'df25a433f82321118f29bfe253ee97b5', cast('v[[1,3,5,7],["Int16Array",2],["ArrayBuffer","/v8DAA=="],["Float64Array",4],["ArrayBuffer","mpmZmZmZuT8="],["BigInt64Array",6],["ArrayBuffer","+/////////8="],["DataView",8],["ArrayBuffer","CQ=="]]' as blob)),
  ('a16fbbef8df34225b60efd6e474126a7', 142558875979560, 1799086767077, 1801678767077, '98f4c80fa160f1b894f758fac3021259', cast('v["68dc34af-92db-4f96-8e72-9f9bc8952fb9"]' as blob)),
  ('a60d7407358a2559d286024dbd6019ec', 37023580588317, 1799086766571, 1801678766571, 'a1ee20c1752cd51f75ab74a88636535a', cast('v[7]' as blob)),
  ('afbf44a55ab51b9d217ce6617f896de7', 89086308237624, 1799086766547, 1801678766547, '505d89be246de1750cc8ab015b60ef0c', cast('v[["Map",1,3,6,7],{"k":2},1,["Set",4,5],["BigInt","2"],"two","b",["Map"]]' as blob)),
  ('b05bdf3d11a5eb808af1b3abf760cd1c', 89086308237624, 1799086766526, 1801678766526, '745d293126eef0ae4204ae5734e50f2f', cast('v[[-6,-4,-5,-3,1,2],9007199254740991,["BigInt","-1180591620717411303424"]]' as blob)),
  ('b0812456c00178a15a5f1857928a9528', 219446147517307, 1799086766606, 1801678766606, 'ab2c201fc1d69857955851434f45d2c9', null),
  ('ba4b84b81356f9a7a599e79d50d9acd7', 95555056990013, 1799086766615, null, 'e30fba123cef12263d1f358d23d12efa', null),
  ('bb18d9fe1e72bac92bf89f263093e913', 89086308237624, 1799086766537, 1801678766537, 'd5e818791df484100fd72243320ca4bb', cast('v[[1,2],["Date","2020-02-29T12:34:56.789Z"],["Date","1969-12-31T23:59:59.999Z"]]' as blob)),
  ('bfff7495310d4fa60aa72e1677a610b8', 228044308278810, 1799086766743, 1801678766743, '0e80271f2379522c4da49a14ad2d5c5c', cast('v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]' as blob)),
  ('c04ccf3b148b3ada35043a3e4d33f6cf', 118139958194734, 1799086766612, 1801678766612, null, null),
  ('c107c238b5e9f69be142cdf0f1ebd09e', 15581321118422, 1799086767138, null, 'b4b7ba898e47e15818ca005e3c98c843', cast('p' as blob)),
  ('c3a657048df161cd6c40907f4a6017f5', 209184543897659, 1799086766611, 1801678766611, 'ea254ed0a3fd310d430896fe526f57e9', null),
  ('de30770fc791bfd98cf6d85d608e2a3a', 37023580588317, 1799086766566, 1801678766566, 'dde1bc605e1bdfdb3651e62aa8a4db35', cast('v[3]' as blob)),
  ('e292e244e0909a86848fca40471f3cb0', 233956672834385, 1799086766557, 1801678766557, '9df499730be324f4b3b11dafd02e2151', cast('r[[1,2],"insufficient_funds",{"short":3,"at":4},["BigInt","5"],["Date","1970-01-01T00:00:00.000Z"]]' as blob)),
  ('e54d9db0465c87cdd425e219c87bce64', 89086308237624, 1799086766549, 1801678766549, '2778af80519adf9d48980cf9ed81954a', cast('v[[1,2,3],["RegExp","a.b","gu"],["URL","https://example.com/%C3%A9?q=1"],["null","bare",4],1]' as blob)),
  ('e6343f9da06c97c51a41baf85abe09ac', 117949864088631, 1799086766630, 1801678766630, 'f2cd677c83d14a2c4ff01b40123b4881', null),
  ('f2d13ed8059a4736c646e84bc3ba58f9', 219446147517307, 1799086766598, 1801678766598, '5fddda0544d6e98b4cc50423190bda88', null),
  ('fc311d27cd0db692cb1c729d6bd3a560', 219446147517307, 1799086766597, 1801678766597, '0dd7f05457b10d249ab9e17823b85982', null);

insert into onceward_relays (id, application, owner, leads_until) values
  ('f532b73b290c0f5a7bb04fea7bd6efc5', 'café', 'c1b44b6d-b672-4e68-9f29-56ec1f650cde', 1799086767071);

insert into onceward_runs (id, operation, started_at, leased_until, due_at, stamp, progress) values
  ('5a80abf52bd53601ea6eb9f85bf00932', 209718684263707, 1799086767088, 1799086767095, null, 'N_q2QnJFsEaA1', cast('{"application":"café","operation":"mail","key":["é","1"],"fingerprint":"ed47b4374c1cbc1ceb3e7a0e65d57d6b","keepMs":2592000000,"finished":[],"doubt":{"action":"call","since":1799086767088},"trouble":{"failures":1,"action":"call","error":{"name":"Error","message":"The provider é timed out.","stack":"Error: The provider é timed out."}}}' as blob)),
  ('733fed32ddf57cd813cd1d456be53421', 59784617363199, 1799086767122, 1799086767133, 1799086767216, 'N_q2QnJFsEaA5', cast('{"application":"café","operation":"book","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"input":"v[{\"id\":1,\"cents\":2,\"placedAt\":3,\"note\":4},1,[\"BigInt\",\"250\"],[\"Date\",\"1970-01-01T00:00:00.000Z\"],\"é😀\"]","finished":[["call","v[[\"Map\",1,2],\"shelf\",[\"Buffer\",3],[4],\"/w==\"]"]],"trouble":{"failures":1,"action":"record","error":{"name":"Error","message":"down","stack":"Error: down"}}}' as blob)),
  ('79c0a089f14c157ca752a63b390ea8c8', 157975417000327, 1799086767116, 1799088567116, null, 'N_q2QnJFsEaA2', cast('{"application":"café","operation":"charge","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"finished":[],"doubt":{"action":"call"}}' as blob)),
  ('974f9b8e0e70706dbe48b0a52e1e0663', 205158719392584, 1799086767144, 1799088567166, 1799088567166, 'N_q2QnJFsEaAb', cast('{"application":"café","operation":"unlucky","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"isSaga":true,"input":"v[{\"id\":1,\"cents\":2,\"placedAt\":3,\"note\":4},1,[\"BigInt\",\"250\"],[\"Date\",\"1970-01-01T00:00:00.000Z\"],\"é😀\"]","finished":[["reserve","v[\"reserve\"]"],["charge","v[{\"boxed\":1},\"charge\"]"]],"doubt":{"action":"undo charge","since":1799086767163},"rejection":"r[[1,2],\"no_courier\",{\"tried\":3},[\"BigInt\",\"2\"]]"}' as blob)),
  ('c107c238b5e9f69be142cdf0f1ebd09e', 15581321118422, 1799086767138, 1799088567142, 1799088567142, 'N_q2QnJFsEaA7', cast('{"application":"café","operation":"checkout","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"isSaga":true,"input":"v[{\"id\":1,\"cents\":2,\"placedAt\":3,\"note\":4},1,[\"BigInt\",\"250\"],[\"Date\",\"1970-01-01T00:00:00.000Z\"],\"é😀\"]","finished":[["reserve","v[[\"Map\",1,2],\"shelf\",[\"Buffer\",3],[4],\"/w==\"]"]],"doubt":{"action":"charge","since":1799086767138}}' as blob));

insert into onceward_sightings (digest, times, seen_at) values
  ('935e21b3091d8d356f4e915f866df9dc', 1, 1799086766833);

insert into onceward_streams (id, issued, kept, previous) values
  ('10a862bc666a76c6e464fade4e8de7c3', 5, 4, 4);

update sqlite_sequence set seq = 7 where name = 'onceward_outbox';
update sqlite_sequence set seq = 10 where name = 'onceward_parked';
