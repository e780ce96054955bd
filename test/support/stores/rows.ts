// The application's tables, in words that SQL and MongoDB share. Without `tx` a statement runs outside onceward.
//   create(table, columns, uniqueIndexes)    insert(tx, table, row)       select(tx, table, where, orderBy)
//   add(tx, table, where, amounts)           remove(tx, table, where)     count(table)
//   append(tx, entry)  books in the ledger   extendLog(tx, table, id, text)  an upsert      fail(tx)  an error from the server

export const NOT_NULL = Symbol('not null');

const SERIAL = { sqlite: 'integer primary key', postgres: 'bigint generated always as identity' };

export function sqlRows(engine, sql, outside = undefined) {
  const isMysql = !SERIAL[engine];
  const types = {
    key: 'integer primary key',
    serial: SERIAL[engine] ?? 'bigint auto_increment primary key',
    text: isMysql ? 'varchar(300)' : 'text',
    'long text': 'text',
  };
  const q = (name) => (isMysql ? `\`${name}\`` : `"${name}"`);
  const run = (tx, text, parameters) => (tx ? sql(tx, text, parameters) : outside(text, parameters));
  const term = ([name, value]) =>
    `${q(name)} ${value === null ? 'is null' : value === NOT_NULL ? 'is not null' : '= ?'}`;
  const filtered = (tx, start, where, end = '') =>
    run(
      tx,
      `${start} where ${Object.entries(where).map(term).join(' and ') || '1 = 1'} ${end}`,
      Object.values(where).filter((value) => value !== null && value !== NOT_NULL),
    );
  const insert = (tx, table, row) =>
    run(
      tx,
      `insert into ${q(table)} (${Object.keys(row).map(q)}) values (${Object.keys(row).map(() => '?')})`,
      Object.values(row),
    );
  return {
    async create(table, columns, uniqueIndexes = {}) {
      const typeOf = (type) => (table === 'ledger' && type === 'text' ? 'text not null' : (types[type] ?? type));
      await outside(
        `create table ${q(table)} (${Object.entries(columns).map(([name, type]) => `${q(name)} ${typeOf(type)}`)})`,
      );
      for (const [name, on] of Object.entries(uniqueIndexes))
        await outside(`create unique index ${name} on ${q(table)} (${on})`);
    },
    insert,
    append: (tx, entry) => insert(tx, 'ledger', { entry }),
    select: (tx, table, where = {}, orderBy = undefined) =>
      filtered(tx, `select * from ${q(table)}`, where, orderBy && `order by ${q(orderBy)}`),
    add: (tx, table, where, amounts) =>
      filtered(
        tx,
        `update ${q(table)} set ${Object.entries(amounts).map(([name, amount]) => `${name} = ${name} + ${amount}`)}`,
        where,
      ),
    remove: (tx, table, where) => filtered(tx, `delete from ${q(table)}`, where),
    count: async (table) => Number((await outside(`select count(*) as n from ${table}`))[0].n),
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

export function mongoRows({ db }) {
  const queryOf = (where) =>
    Object.fromEntries(
      Object.entries(where).map(([name, value]) => [name, value === NOT_NULL ? { $ne: null } : value]),
    );
  const insert = async (session, table, row) =>
    void (await db.collection(table).insertOne({ _id: row.version, ...row }, { session }));
  return {
    async create(table, columns, uniqueIndexes = {}) {
      if (!(await db.listCollections({ name: table }).hasNext())) await db.createCollection(table);
      // No index for a key, as a careless schema would have it: only onceward keeps two first writers apart.
      for (const [name, on] of Object.entries(uniqueIndexes)) {
        await db
          .collection(table)
          .createIndex(Object.fromEntries(on.map((column) => [column, 1])), { name, unique: true });
      }
      return columns;
    },
    insert,
    // The machine's monotonic clock is the same in every process.
    append: (session, entry) => insert(session, 'ledger', { entry, position: process.hrtime.bigint() }),
    select: (session, table, where = {}, orderBy = undefined) =>
      db
        .collection(table)
        .find(queryOf(where), { session, projection: { _id: 0 }, sort: orderBy })
        .toArray(),
    add: async (session, table, where, $inc) =>
      void (await db.collection(table).updateMany(queryOf(where), { $inc }, { session })),
    remove: async (session, table, where) => void (await db.collection(table).deleteMany(where, { session })),
    count: (table) => db.collection(table).countDocuments(),
    async extendLog(session, table, id, text) {
      const log = { $ifNull: [{ $concat: ['$log', ' ', text] }, text] };
      await db.collection(table).updateOne({ id }, [{ $set: { log } }], { session, upsert: true });
    },
    fail: (session) => db.collection('ledger').insertMany([{ _id: 'twice' }, { _id: 'twice' }], { session }),
  };
}
