import { expect, test } from 'vitest';
import { controlsTransaction } from '../../src/stores/transactional/transaction-control.js';

test.each([
  'COMMIT',
  'commit and chain',
  'Rollback;',
  'rollback work',
  '; abort',
  'start transaction',
  "prepare transaction 'x'",
  '-- note\nend transaction',
  "update t set a = 'it''s'; commit",
  "select E'\\''; commit",
  "select '\\'; commit",
  'select $$ $$, $1; commit',
  'select a$b$ from t; commit',
  '/* outer /* inner */ still outer */ commit',
  'create function f() returns int as $$ select 1 $$ language sql; end',
])('%j ends or begins a transaction', (sql) => expect(controlsTransaction(sql)).toBe(true));

test.each([
  'rollback to savepoint a',
  'ROLLBACK TRANSACTION TO a',
  'savepoint a; release a',
  'select case when a then 1 end from t',
  'update t set start = 1, "end" = 2',
  "insert into t values ('; commit')",
  "select E'\\'; commit'",
  'select 1 -- ; commit',
  'select 1 /* ; commit */',
  'do $x$ begin null; end $x$',
  'prepare plan as select 1',
  'create trigger t after insert on a begin select 1; end',
  'create function f() returns int begin atomic select 1; end',
])('%j does not', (sql) => expect(controlsTransaction(sql)).toBe(false));
