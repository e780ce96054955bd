-- onceward, version 1
create table if not exists onceward_migrations (
  version integer primary key
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_records (
  id binary(16) primary key,
  operation bigint not null,
  created_at bigint not null,
  expires_at bigint,
  fingerprint binary(16),
  claim bigint not null default 0,
  result longblob,
  key expiry (expires_at)
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_horizons (
  operation bigint primary key,
  forgotten_until bigint not null
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_runs (
  id varchar(32) character set ascii collate ascii_bin primary key,
  operation bigint not null,
  started_at bigint not null,
  leased_until bigint not null,
  due_at bigint,
  stamp varchar(64) character set ascii collate ascii_bin not null,
  progress longblob not null,
  key due (operation, due_at)
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_fence (
  id integer primary key,
  value bigint not null
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_locks (
  id varchar(16) character set ascii collate ascii_bin primary key
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_parked (
  id bigint auto_increment primary key,
  application varbinary(600) not null,
  consumer varbinary(600) not null,
  digest varchar(32) character set ascii collate ascii_bin not null unique,
  reason varchar(16) character set ascii collate ascii_bin not null,
  lane varchar(32) character set ascii collate ascii_bin,
  place bigint not null,
  record_id varchar(32) character set ascii collate ascii_bin,
  horizon bigint,
  attempts integer not null,
  interruptions integer not null,
  parked_at bigint not null,
  due_at bigint,
  owner varchar(36) character set ascii collate ascii_bin,
  awaits varchar(32) character set ascii collate ascii_bin,
  turn bigint,
  gate mediumblob,
  size integer not null,
  detail longblob not null,
  envelope longblob not null,
  body longblob not null,
  key lane (lane, place, id),
  key record (record_id),
  key due (application, consumer, due_at, turn, id, reason),
  key waits (application, consumer, awaits, turn),
  key reason (application, reason, consumer, id)
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_sightings (
  digest varchar(32) character set ascii collate ascii_bin primary key,
  times integer not null,
  seen_at bigint not null
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_positions (
  id varchar(32) character set ascii collate ascii_bin primary key,
  value varbinary(600),
  origin varbinary(600),
  fingerprint varchar(32) character set ascii collate ascii_bin
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_outbox (
  id bigint auto_increment primary key,
  application varbinary(600) not null,
  message_id varchar(36) character set ascii collate ascii_bin not null,
  topic varbinary(255) not null,
  stream varchar(32) character set ascii collate ascii_bin,
  sequence bigint,
  previous bigint,
  created_at bigint not null,
  attempts integer not null default 0,
  due_at bigint,
  error mediumblob,
  extras mediumblob,
  body longblob not null,
  key due (application, due_at, id),
  key stream (stream, sequence)
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_streams (
  id varchar(32) character set ascii collate ascii_bin primary key,
  issued bigint not null,
  kept bigint not null,
  previous bigint not null
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_producers (
  application varbinary(600) primary key,
  id varchar(36) character set ascii collate ascii_bin not null
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_relays (
  id varchar(32) character set ascii collate ascii_bin primary key,
  application varbinary(600) not null,
  owner varchar(36) character set ascii collate ascii_bin not null,
  leads_until bigint not null
) engine = InnoDB row_format = dynamic;
create table if not exists onceward_counts (
  id varchar(32) character set ascii collate ascii_bin primary key,
  application varbinary(600) not null,
  name varbinary(600) not null,
  span bigint not null,
  starts_at bigint not null,
  applied bigint not null,
  replayed bigint not null,
  rejected bigint not null,
  failed bigint not null,
  other bigint not null,
  key span (span, starts_at)
) engine = InnoDB row_format = dynamic;
insert ignore into onceward_fence (id, value) values (1, 0);
insert ignore into onceward_locks (id) values ('parking'), ('outbox'), ('runs');
insert into onceward_migrations (version) values (1);


insert into onceward_counts (id, application, name, span, starts_at, applied, replayed, rejected, failed, other) values
  ('7ef3e68e51baec6e0bece9cc785b5ad2', _binary'café', _binary'counted', 60000, 1799086740000, 1, 2, 3, 4, 5),
  ('9947491795ced8ac0ceeb405f6940fd0', _binary'café', _binary'counted', 3600000, 1799085600000, 1, 2, 3, 4, 5),
  ('a0410a0d0c35614bd80bbd053453d34a', _binary'café', _binary'counted', 0, 0, 1, 2, 3, 4, 5),
  ('d90c7946e4efba91512fc0bd2836c2b9', _binary'café', _binary'', 0, 0, 0, 0, 0, 0, 0);

delete from onceward_fence;

insert into onceward_fence (id, value) values
  (1, 14);

insert into onceward_horizons (operation, forgotten_until) values
  (134342603794386, 1799086778077);

delete from onceward_locks;

insert into onceward_locks (id) values
  ('outbox'),
  ('parking'),
  ('runs');

delete from onceward_migrations;

insert into onceward_migrations (version) values
  (1);

insert into onceward_outbox (id, application, message_id, topic, stream, sequence, previous, created_at, attempts, due_at, error, extras, body) values
  (2, _binary'café', '4afe7dd8-f61a-40d5-a259-c4d47b31e371', _binary'débité', '10a862bc666a76c6e464fade4e8de7c3', 2, 1, 1799086778670, 1, 1799086779335, _binary'{"name":"Error","message":"The queue é is full.","stack":"Error: The queue é is full."}', _binary'{"orderBy":["tenant é","7"],"headers":{"trace":"é😀","quote":"''\\"\\\\"}}', _binary'{"n":2}'),
  (4, _binary'café', '501c5fe0-b05d-4228-bd7a-d1e4efda42ba', _binary'débité', '10a862bc666a76c6e464fade4e8de7c3', 4, 2, 1799086778685, 0, 9007199254740991, null, _binary'{"orderBy":["tenant é","7"],"headers":{"trace":"é😀","quote":"''\\"\\\\"}}', _binary'{"n":4}'),
  (6, _binary'café', 'a3315882-a907-4472-86fe-132acc64569b', _binary'mail', null, null, null, 1799086779098, 0, null, null, null, _binary'{"id":18446744073709551616,"text":"é😀\\u0000"}'),
  (7, _binary'café', 'c845fe48-b4e3-4b63-ab55-a451c5fb8701', _binary'mail', null, null, null, 1799086779121, 0, null, null, _binary'{"headers":{"trace":"é😀","quote":"''\\"\\\\"}}', _binary'{"b":1,"a":[2]}');

insert into onceward_parked (id, application, consumer, digest, reason, lane, place, record_id, horizon, attempts, interruptions, parked_at, due_at, owner, awaits, turn, gate, size, detail, envelope, body) values
  (1, _binary'café', _binary'deltas', 'a4ef2c7d212124ec3a869b6fa9f3797a', 'early', null, 0, 'cfe0db9a2b66274072cd577a0ceab085', 0, 0, 0, 1799086778310, null, null, '128b20377e60de9a23cd5c707d712b3b', 5, _binary'{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"5","previous":"4","origin":"0"}}', 7, _binary'{"operation":"delta","key":["tenant é","7","5"]}', _binary'{"headers":{}}', _binary'{"n":5}'),
  (2, _binary'café', _binary'deltas', '7a9253a67443920ab8110a7339f78038', 'discarded', null, 0, null, 0, 0, 0, 1799086778323, null, null, '128b20377e60de9a23cd5c707d712b3b', 4, _binary'{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"4","previous":"3","origin":"0"}}', 0, _binary'{}', _binary'{}', _binary'{}'),
  (3, _binary'café', _binary'deltas', 'cc2792594a91425dcffbc3ef57204664', 'early', null, 0, 'f6746850c18912212502f3f932a5ea0a', 0, 0, 0, 1799086778342, null, null, '128b20377e60de9a23cd5c707d712b3b', 3, _binary'{"id":"128b20377e60de9a23cd5c707d712b3b","entity":["tenant é","7"],"rule":{"kind":"sequence","number":"3","previous":"2","origin":"0"}}', 7, _binary'{"operation":"delta","key":["tenant é","7","3"]}', _binary'{"headers":{}}', _binary'{"n":3}'),
  (4, _binary'café', _binary'débits', '25199432215e755e532510e183c050e4', 'failed', 'd0cf633e0ec0dfcdf6f11a8db66d74be', 0, '828056eac462f60550bff7836efa393d', 0, 1, 0, 1799086778408, 1799087956547, null, null, null, null, 29, _binary'{"operation":"debit","key":["1"],"orderBy":["account é"],"error":{"name":"RangeError","message":"The ledger é is down.","code":"E_DOWN","stack":"RangeError: The ledger é is down."}}', _binary'{"id":"m-é1","topic":"débits","headers":{"b":"quote''\\" slash\\\\ nul\\u0000","a":"😀","lone":"\\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', _binary'{ "id": 1, "note": "é😀" }'),
  (5, _binary'café', _binary'débits', '5eaa005a3761a7b605111e9a9c7e6fa1', 'held', 'd0cf633e0ec0dfcdf6f11a8db66d74be', 1, '9f3ff9e2104682e4f9b04f5a539cfb6c', 0, 0, 0, 1799086778432, null, null, null, null, null, 29, _binary'{"operation":"debit","key":["2"],"orderBy":["account é"]}', _binary'{"id":"m-é2","topic":"débits","headers":{"b":"quote''\\" slash\\\\ nul\\u0000","a":"😀","lone":"\\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', _binary'{ "id": 2, "note": "é😀" }'),
  (6, _binary'café', _binary'débits', '55c975b57c57078a6629c6034a638cc7', 'held', 'd0cf633e0ec0dfcdf6f11a8db66d74be', 2, 'be0e116ece49fc80b14761dc8457ed9b', 0, 0, 0, 1799086778457, null, null, null, null, null, 29, _binary'{"operation":"debit","key":["3"],"orderBy":["account é"]}', _binary'{"id":"m-é3","topic":"débits","headers":{"b":"quote''\\" slash\\\\ nul\\u0000","a":"😀","lone":"\\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', _binary'{ "id": 3, "note": "é😀" }'),
  (7, _binary'café', _binary'credits', '3e0a39480eed08e67c5830b67e37972b', 'failed', 'b5ee186a9102c1c00c1977e4ba3ef807', 0, '9ee6c79436c7f3fdab52f1a628a43b74', 0, 1, 0, 1799086778503, null, null, null, null, null, 29, _binary'{"operation":"credit","key":["1"],"orderBy":["account é"],"error":{"name":"Error","message":"down","stack":"Error: down"}}', _binary'{"id":"m-é1","topic":"débits","headers":{"b":"quote''\\" slash\\\\ nul\\u0000","a":"😀","lone":"\\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', _binary'{ "id": 1, "note": "é😀" }'),
  (8, _binary'café', _binary'blobs', '9495037c91be5401e62d94fa13960b08', 'undecodable', null, 0, null, null, 0, 0, 1799086778520, null, null, null, null, null, 7, _binary'{"error":{"name":"TypeError","message":"The encoded data was not valid for encoding utf-8","code":"ERR_ENCODING_INVALID_ENCODED_DATA","stack":"TypeError: The encoded data was not valid for encoding utf-8"}}', _binary'{"id":"m-é","topic":"débits","headers":{"b":"quote''\\" slash\\\\ nul\\u0000","a":"😀","lone":"\\ud800"},"timestamp":"2020-02-29T12:34:56.789Z","orderingKey":"account é"}', x'00fffe275c0a80'),
  (9, _binary'café', _binary'blobs', '5a07f412e8c396eb403263d39f669eb2', 'undecodable', null, 0, null, null, 0, 0, 1799086778538, null, null, null, null, null, 0, _binary'{"error":{"name":"OncewardError","message":"The record is a tombstone, and has no value. Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set.","code":"INVALID_INPUT","stack":"OncewardError: The record is a tombstone, and has no value. Give consume() a `decode` that makes an input of its `orderingKey` when `tombstone` is set."}}', _binary'{"topic":"users","headers":{},"orderingKey":"user-1","tombstone":true}', _binary''),
  (10, _binary'café', _binary'mails', '0db18cc92c8f049f00c0092379bace3f', 'unknown', 'f4f427bec22a7f3ced7a50e1ccb7492f', 0, '5a80abf52bd53601ea6eb9f85bf00932', 0, 1, 0, 1799086779181, null, null, null, null, null, 15, _binary'{"operation":"mail","key":["é","1"],"error":{"name":"OncewardError","message":"A call of ''mail'' may or may not have happened: The provider é timed out. Ask the other system, and give its answer to once.admin.unknown.resolve().","code":"UNKNOWN_OUTCOME","stack":"OncewardError: A call of ''mail'' may or may not have happened: The provider é timed out. Ask the other system, and give its answer to once.admin.unknown.resolve()."}}', _binary'{"headers":{}}', _binary'{"id":["é",1]}');

insert into onceward_positions (id, value, origin, fingerprint) values
  ('1148effafd9daa1e5d03c3094fe5b819', _binary'4611686018427387904', _binary'4611686018427387904', 'd79362e8484ba8ad749897653ab3e863'),
  ('128b20377e60de9a23cd5c707d712b3b', _binary'1', _binary'1', 'd5a49d0adb50629f4a7f6331066718dd'),
  ('340340703def47fa1c568958c72898b6', _binary'6', _binary'5', 'b96f801ce840e08fcfa05595b262d5c1'),
  ('69144c235e93f8284462bd6d6e038111', _binary'1', _binary'1', '58426bc2200b214d96d86d42cbf3dd7d'),
  ('926a99c9223a9e5c706634ecfc7e41c7', _binary'ouverté', _binary'ouverté', 'e30fba123cef12263d1f358d23d12efa');

insert into onceward_producers (application, id) values
  (_binary'café', 'adb85696-9ae9-4335-b26a-ff462fa2c7c2');

insert into onceward_records (id, operation, created_at, expires_at, fingerprint, claim, result) values
  (x'023592217dca453afd530feb0a3f02c3', 37023580588317, 1799086778011, 1801678778011, x'e34c4982687cf1d5caad9069ea5d84cb', 125592517710162, _binary'v[9]'),
  (x'051329df48d900ad781be752afbb62ab', 228044308278810, 1799086778248, 1801678778248, x'918bf68ab7c8e37d92712f1afa62b27c', 63051291024945, _binary'v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]'),
  (x'0c7b6a049680e0d2deafe8d46d01f37c', 37023580588317, 1799086777978, 1801678777978, x'cb65f3dbf41a0faff788948f769c7963', 80461863265736, _binary'v[2]'),
  (x'0f550d23510d281fc42124ab8f58c677', 37023580588317, 1799086778017, 1801678778017, x'c0181ae43eb94ea0884b0067b60045f0', 73237368720398, _binary'v[10]'),
  (x'13bc5474147fbddc002e5e2a390d83cf', 211203600921155, 1799086778063, 1799088578063, x'e30fba123cef12263d1f358d23d12efa', 240669470095723, null),
  (x'1630f3ebd3ddf87f7deaccc8e4ceae3e', 37023580588317, 1799086777995, 1801678777995, x'0c0aff6e52ede0a0b10b72af9fc57466', 120213314738687, _binary'v[6]'),
  (x'333bf28f9564b22d0b45c7fb13340593', 233956672834385, 1799086777957, 1801678777957, x'fe28a5f1c614f1807ed6aa5a584e178d', 236768185019854, _binary'v["250c"]'),
  (x'356897705efb3f0ac9443bc154e1a554', 255258054467144, 1799086778277, 1801678778277, x'58426bc2200b214d96d86d42cbf3dd7d', 27010803257640, null),
  (x'3a871db5ce01c0bef523fde70acf6257', 228044308278810, 1799086778252, 1801678778252, x'07668db8221a130c16252c213c066229', 144639787572805, _binary'r[[1,2],"onceward.response",{"status":3,"headers":4,"body":7},402,{"content-type":5,"location":6},"image/png","/charges/1",["Buffer",8],[9],"AP+ACg=="]'),
  (x'3e6f1f2ba6c0d338ae08a652c24eb5f1', 89086308237624, 1799086777930, 1801678777930, x'433d779bf63579d74b12bab0a06674e0', 77029528728319, _binary'v[{"field":-1,"list":1,"holes":2},[-1],[-2,3,-2],"x"]'),
  (x'4093c63f906043a8bbd17c1022c31631', 89086308237624, 1799086777895, 1801678777895, x'bf62de39869197c1e616f58c3267f5f2', 254557278910903, _binary'v[null]'),
  (x'45d93a7c313e4ac265a48fcc02ec775a', 89086308237624, 1799086777899, 1801678777899, x'aa5ad92295ffcf0c720824d7b857d5b8', 174434972894009, _binary'v-3'),
  (x'5a6e901262ef5a663e6b67cdc424b354', 219446147517307, 1799086778029, 1801678778029, x'81f8b5b90385d59d5cc941fa7440dd52', 196824049320151, null),
  (x'5a80abf52bd53601ea6eb9f85bf00932', 209718684263707, 1799086779163, null, x'ed47b4374c1cbc1ceb3e7a0e65d57d6b', 0, _binary'p'),
  (x'5f8963e5084b92845d1396ebfbf297b5', 219446147517307, 1799086778023, 1801678778023, x'67455042328f6f90aae75dc988a7a8a7', 162470923411510, null),
  (x'63b8185614cb57ebb5a6add55c364c05', 37023580588317, 1799086777990, 1801678777990, x'29395d3f7539e63b81d8668d7fd5d59e', 266321992012924, _binary'v[5]'),
  (x'63f7ce3380fb4e58997f4c84198cef8b', 37023580588317, 1799086778004, 1801678778004, x'ec3b163a2afebc037a68d014e7cfdfcd', 121156291181524, _binary'v[8]'),
  (x'6912d25d15477b3220de758a323aedb3', 76913953517824, 1799086778281, 1801678778281, x'e30fba123cef12263d1f358d23d12efa', 172640757448504, null),
  (x'6be1df6189072ae7c084d403b520fb00', 89086308237624, 1799086777953, 1801678777953, x'4a173abec3a26ff4d45671a786bcbc82', 31584511721797, _binary'v[[1,1,3],{"same":2},true,{"name":4,"self":3},"loop"]'),
  (x'6c222ca668155f28fa4ad697e59193b0', 37023580588317, 1799086777986, 1801678777986, x'dea88ccdd0face990408851141273c1f', 207484452430080, _binary'v[4]'),
  (x'6f22dfc84d91ddc6d93f37773b134801', 89086308237624, 1799086777888, 1801678777888, x'1ca4824c683754bde044aca2ccfd6bdc', 50898442243347, null),
  (x'730d3176fd2e28d8a0899222c52cc5bb', 57417939369619, 1799086778058, 1801678778058, x'e30fba123cef12263d1f358d23d12efa', 269218220741198, null),
  (x'733fed32ddf57cd813cd1d456be53421', 59784617363199, 1799086779241, null, x'b4b7ba898e47e15818ca005e3c98c843', 0, _binary'p'),
  (x'77d429bdf04c814d8d0e92ac39ebb551', 37023580588317, 1799086777974, 1801678777974, x'9474fb1cdec61961a8fce26f02f8a66d', 57380075884419, _binary'v[1]'),
  (x'79c0a089f14c157ca752a63b390ea8c8', 157975417000327, 1799086779214, null, x'b4b7ba898e47e15818ca005e3c98c843', 0, _binary'p'),
  (x'7c46abc53edd7ab0eb5bc11645fc6e60', 89086308237624, 1799086777934, 1801678777934, x'6ce64af74ef9ecf5e0b5bc4c09c5d857', 233710161226793, _binary'v[[-7,1000,999,1],"last"]'),
  (x'7cfea3dca7a3405b4ae04ae1a9112bbe', 89086308237624, 1799086777907, 1801678777907, x'191406884a75f25e6d6908580341bb3b', 236630871044437, _binary'v[{"yes":1,"no":2,"list":3,"empty":9},true,false,[4,5,6,7,8],0,-1.5,1e+21,"text",null,{}]'),
  (x'7d18dd3f4f0ab6fdaa4080482608fc32', 219446147517307, 1799086778042, 1801678778042, x'149bed8adabf5e36acb2af9981e62231', 87699870929784, null),
  (x'7d40d2d57c2b37e9b1c809709bd2ba18', 228044308278810, 1799086778256, 1801678778256, x'673458d5e9f3958eb6279a64d61e89da', 88412815085182, _binary'v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]'),
  (x'8ea41687174ba89404abf43ef3bc82f7', 219446147517307, 1799086778034, 1801678778034, x'73ae9ba99c629885cefe3278e8603ed3', 263584461007236, null),
  (x'90f6fe16ee393d7c38942d7e3bd3e63c', 89086308237624, 1799086777939, 1801678777939, x'6c9591f6ffa546f99d2851a5d0a30122', 104685091886392, _binary'v[[1,4,7,10],["Buffer",2],[3],"AP+A",["Buffer",5],[6],"",["Bytes",8],[9],"AQI=",["ArrayBuffer","Aw=="]]'),
  (x'91101dfa3d1b5d091532dd0a13d9f05f', 117949864088631, 1799086778111, 1801678778111, x'9df499730be324f4b3b11dafd02e2151', 129946769033313, _binary'r[[1,-1],"no"]'),
  (x'93ec98afda53c0c2c2f8edb1d45617d9', 89086308237624, 1799086777923, 1801678777923, x'ccdb9e8e1206ecf22fea0718a16673fd', 159232551600071, _binary'v[[1,2,3],"","é😀","nul\\u0000 quote''\\" slash\\\\ line\\n \\u003Ctag> \\u2028"]'),
  (x'974f9b8e0e70706dbe48b0a52e1e0663', 205158719392584, 1799086779288, null, x'b4b7ba898e47e15818ca005e3c98c843', 0, _binary'p'),
  (x'995f75e04a620fc765c8d4a4126b8cdc', 232190182036743, 1799086779374, 1801678779374, x'b4b7ba898e47e15818ca005e3c98c843', 0, _binary'v[{"reserve":1,"charge":6,"ship":-1},["Map",2,3],"shelf",["Buffer",4],[5],"/w==",{"boxed":7},["Map",2,8],["Buffer",9],[5]]'),
  (x'9c0e3f85aa7dfc302c5408104be64f27', 37023580588317, 1799086777971, 1801678777971, x'dbf859a5ef0bb262e17c04e6b4fe57fc', 81033791843447, _binary'v[0]'),
  (x'9da8a3850651a239c4b1a83e21646cf6', 89086308237624, 1799086777943, 1801678777943, x'df25a433f82321118f29bfe253ee97b5', 59893142645798, _binary'v[[1,3,5,7],["Int16Array",2],["ArrayBuffer","/v8DAA=="],["Float64Array",4],["ArrayBuffer","mpmZmZmZuT8="],["BigInt64Array",6],["ArrayBuffer","+/////////8="],["DataView",8],["ArrayBuffer","CQ=="]]'),
  (x'a16fbbef8df34225b60efd6e474126a7', 142558875979560, 1799086779119, 1801678779119, x'98f4c80fa160f1b894f758fac3021259', 58885592734978, _binary'v["c845fe48-b4e3-4b63-ab55-a451c5fb8701"]'),
  (x'a60d7407358a2559d286024dbd6019ec', 37023580588317, 1799086777996, 1801678777996, x'a1ee20c1752cd51f75ab74a88636535a', 47271723935407, _binary'v[7]'),
  (x'afbf44a55ab51b9d217ce6617f896de7', 89086308237624, 1799086777947, 1801678777947, x'505d89be246de1750cc8ab015b60ef0c', 173106010705468, _binary'v[["Map",1,3,6,7],{"k":2},1,["Set",4,5],["BigInt","2"],"two","b",["Map"]]'),
  (x'b05bdf3d11a5eb808af1b3abf760cd1c', 89086308237624, 1799086777919, 1801678777919, x'745d293126eef0ae4204ae5734e50f2f', 193338043071816, _binary'v[[-6,-4,-5,-3,1,2],9007199254740991,["BigInt","-1180591620717411303424"]]'),
  (x'b0812456c00178a15a5f1857928a9528', 219446147517307, 1799086778037, 1801678778037, x'ab2c201fc1d69857955851434f45d2c9', 247642865577761, null),
  (x'ba4b84b81356f9a7a599e79d50d9acd7', 95555056990013, 1799086778060, null, x'e30fba123cef12263d1f358d23d12efa', 239625503773282, null),
  (x'bb18d9fe1e72bac92bf89f263093e913', 89086308237624, 1799086777936, 1801678777936, x'd5e818791df484100fd72243320ca4bb', 128262224893758, _binary'v[[1,2],["Date","2020-02-29T12:34:56.789Z"],["Date","1969-12-31T23:59:59.999Z"]]'),
  (x'bfff7495310d4fa60aa72e1677a610b8', 228044308278810, 1799086778245, 1801678778245, x'0e80271f2379522c4da49a14ad2d5c5c', 65195546428590, _binary'v[{"status":1,"headers":2,"body":5},201,{"content-type":3,"location":4},"image/png","/charges/1",["Buffer",6],[7],"AP+ACg=="]'),
  (x'c04ccf3b148b3ada35043a3e4d33f6cf', 118139958194734, 1799086778056, 1801678778056, null, 72693573118746, null),
  (x'c107c238b5e9f69be142cdf0f1ebd09e', 15581321118422, 1799086779266, null, x'b4b7ba898e47e15818ca005e3c98c843', 0, _binary'p'),
  (x'c3a657048df161cd6c40907f4a6017f5', 209184543897659, 1799086778052, 1801678778052, x'ea254ed0a3fd310d430896fe526f57e9', 133682843219703, null),
  (x'de30770fc791bfd98cf6d85d608e2a3a', 37023580588317, 1799086777983, 1801678777983, x'dde1bc605e1bdfdb3651e62aa8a4db35', 238710203967637, _binary'v[3]'),
  (x'e292e244e0909a86848fca40471f3cb0', 233956672834385, 1799086777969, 1801678777969, x'9df499730be324f4b3b11dafd02e2151', 139236758389060, _binary'r[[1,2],"insufficient_funds",{"short":3,"at":4},["BigInt","5"],["Date","1970-01-01T00:00:00.000Z"]]'),
  (x'e54d9db0465c87cdd425e219c87bce64', 89086308237624, 1799086777950, 1801678777950, x'2778af80519adf9d48980cf9ed81954a', 183556731160826, _binary'v[[1,2,3],["RegExp","a.b","gu"],["URL","https://example.com/%C3%A9?q=1"],["null","bare",4],1]'),
  (x'e6343f9da06c97c51a41baf85abe09ac', 117949864088631, 1799086778099, 1801678778099, x'f2cd677c83d14a2c4ff01b40123b4881', 203430097775665, null),
  (x'f2d13ed8059a4736c646e84bc3ba58f9', 219446147517307, 1799086778022, 1801678778022, x'5fddda0544d6e98b4cc50423190bda88', 82482621817609, null),
  (x'fc311d27cd0db692cb1c729d6bd3a560', 219446147517307, 1799086778020, 1801678778020, x'0dd7f05457b10d249ab9e17823b85982', 23058254929932, null);

insert into onceward_relays (id, application, owner, leads_until) values
  ('f532b73b290c0f5a7bb04fea7bd6efc5', _binary'café', '30aedea3-7be2-4c6d-9735-e7f710ae61c3', 1799086779038);

insert into onceward_runs (id, operation, started_at, leased_until, due_at, stamp, progress) values
  ('5a80abf52bd53601ea6eb9f85bf00932', 209718684263707, 1799086779163, 1799086779170, null, 'N_q2QnJFsEaA2b', _binary'{"application":"café","operation":"mail","key":["é","1"],"fingerprint":"ed47b4374c1cbc1ceb3e7a0e65d57d6b","keepMs":2592000000,"finished":[],"doubt":{"action":"call","since":1799086779163},"trouble":{"failures":1,"action":"call","error":{"name":"Error","message":"The provider é timed out.","stack":"Error: The provider é timed out."}}}'),
  ('733fed32ddf57cd813cd1d456be53421', 59784617363199, 1799086779241, 1799086779258, 1799086779339, 'N_q2QnJFsEaA2f', _binary'{"application":"café","operation":"book","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"input":"v[{\\"id\\":1,\\"cents\\":2,\\"placedAt\\":3,\\"note\\":4},1,[\\"BigInt\\",\\"250\\"],[\\"Date\\",\\"1970-01-01T00:00:00.000Z\\"],\\"é😀\\"]","finished":[["call","v[[\\"Map\\",1,2],\\"shelf\\",[\\"Buffer\\",3],[4],\\"/w==\\"]"]],"trouble":{"failures":1,"action":"record","error":{"name":"Error","message":"down","stack":"Error: down"}}}'),
  ('79c0a089f14c157ca752a63b390ea8c8', 157975417000327, 1799086779214, 1799088579214, null, 'N_q2QnJFsEaA2c', _binary'{"application":"café","operation":"charge","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"finished":[],"doubt":{"action":"call"}}'),
  ('974f9b8e0e70706dbe48b0a52e1e0663', 205158719392584, 1799086779288, 1799088579326, 1799088579326, 'N_q2QnJFsEaA2l', _binary'{"application":"café","operation":"unlucky","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"isSaga":true,"input":"v[{\\"id\\":1,\\"cents\\":2,\\"placedAt\\":3,\\"note\\":4},1,[\\"BigInt\\",\\"250\\"],[\\"Date\\",\\"1970-01-01T00:00:00.000Z\\"],\\"é😀\\"]","finished":[["reserve","v[\\"reserve\\"]"],["charge","v[{\\"boxed\\":1},\\"charge\\"]"]],"doubt":{"action":"undo charge","since":1799086779321},"rejection":"r[[1,2],\\"no_courier\\",{\\"tried\\":3},[\\"BigInt\\",\\"2\\"]]"}'),
  ('c107c238b5e9f69be142cdf0f1ebd09e', 15581321118422, 1799086779266, 1799088579273, 1799088579273, 'N_q2QnJFsEaA2h', _binary'{"application":"café","operation":"checkout","key":["1"],"fingerprint":"b4b7ba898e47e15818ca005e3c98c843","keepMs":2592000000,"isSaga":true,"input":"v[{\\"id\\":1,\\"cents\\":2,\\"placedAt\\":3,\\"note\\":4},1,[\\"BigInt\\",\\"250\\"],[\\"Date\\",\\"1970-01-01T00:00:00.000Z\\"],\\"é😀\\"]","finished":[["reserve","v[[\\"Map\\",1,2],\\"shelf\\",[\\"Buffer\\",3],[4],\\"/w==\\"]"]],"doubt":{"action":"charge","since":1799086779266}}');

insert into onceward_sightings (digest, times, seen_at) values
  ('935e21b3091d8d356f4e915f866df9dc', 1, 1799086778638);

insert into onceward_streams (id, issued, kept, previous) values
  ('10a862bc666a76c6e464fade4e8de7c3', 5, 4, 4);
