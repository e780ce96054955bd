import type { TestDatabase } from './harness.js';
import { type ColumnType, NOT_NULL, type Row, type Rows } from './rows.js';

export type SqlDatabase = 'postgres' | 'mysql' | 'mariadb' | 'sqlite';

/** With PostgreSQL's placeholders for each `?`. */
export function numbered(text: string): string {
  let count = 0;
  return text.replace(/\?/g, () => `$${++count}`);
}

const SERIAL: Partial<Record<SqlDatabase, string>> = {
  sqlite: 'integer primary key',
  postgres: 'bigint generated always as identity',
};

export function sqlRows(database: SqlDatabase, sql: TestDatabase['sql'], outside: TestDatabase['outside']): Rows {
  const isMysql = !SERIAL[database];
  const types: Partial<Record<ColumnType, string>> = {
    key: 'integer primary key',
    serial: SERIAL[database] ?? 'bigint auto_increment primary key',
    text: isMysql ? 'varchar(300)' : 'text',
    'long text': 'text',
  };
  const q = (name: string): string => (isMysql ? `\`${name}\`` : `"${name}"`);
  const run = (tx: unknown, text: string, parameters: unknown[]): Promise<Row[]> =>
    tx ? sql(tx, text, parameters) : outside(text, parameters);
  const term = ([name, value]: [string, unknown]): string =>
    `${q(name)} ${value === null ? 'is null' : value === NOT_NULL ? 'is not null' : '= ?'}`;
  const filtered = (tx: unknown, start: string, where: Row, end = ''): Promise<Row[]> =>
    run(
      tx,
      `${start} where ${Object.entries(where).map(term).join(' and ') || '1 = 1'} ${end}`,
      Object.values(where).filter((value) => value !== null && value !== NOT_NULL),
    );
  const insert: Rows['insert'] = (tx, table, row) =>
    run(
      tx,
      `insert into ${q(table)} (${Object.keys(row).map(q)}) values (${Object.keys(row).map(() => '?')})`,
      Object.values(row),
    );
  return {
    async create(table, columns, uniqueIndexes = {}) {
      const typeOf = (type: ColumnType): string =>
        table === 'ledger' && type === 'text' ? 'text not null' : (types[type] ?? type);
      await outside(
        `create table ${q(table)} (${Object.entries(columns).map(([name, type]) => `${q(name)} ${typeOf(type)}`)})`,
      );
      for (const [name, on] of Object.entries(uniqueIndexes))
        await outside(`create unique index ${name} on ${q(table)} (${on})`);
    },
    insert,
    append: (tx, entry) => insert(tx, 'ledger', { entry }),
    select: (tx, table, where = {}, orderBy) =>
      filtered(tx, `select * from ${q(table)}`, where, orderBy && `order by ${q(orderBy)}`),
    add: (tx, table, where, amounts) =>
      filtered(
        tx,
        `update ${q(table)} set ${Object.entries(amounts).map(([name, amount]) => `${name} = ${name} + ${amount}`)}`,
        where,
      ),
    remove: (tx, table, where) => filtered(tx, `delete from ${q(table)}`, where),
    count: async (table) => Number((await outside(`select count(*) as n from ${table}`))[0]?.n),
    extendLog: (tx, table, id, text) =>
      run(
        tx,
        isMysql
          ? `insert into ${q(table)} (id, log) values (?, ?) on duplicate key update log = concat(log, ' ', values(log))`
          : `insert into ${q(table)} as old (id, log) values (?, ?) on conflict (id) do update set log = old.log || ' ' || excluded.log`,
        [id, text],
      ),
    fail: (tx) => sql(tx, 'select * from no_such_table'),
  };
}
