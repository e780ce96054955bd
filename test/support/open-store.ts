/** For a process of its own: the store at a harness's `address`, and a way to write to its ledger if it has one. */
export async function openStore(address) {
  if (typeof address === 'object') {
    const [{ redisStore }, { redisClients }] = await Promise.all([
      import('onceward/redis'),
      import('./redis-clients.js'),
    ]);
    const { client, ready } = (await redisClients(address))();
    await ready;
    return { store: redisStore(client, { prefix: address.prefix }) };
  }
  if (address.startsWith('postgres:')) {
    const [{ pgStore }, { default: pg }] = await Promise.all([import('onceward/pg'), import('pg')]);
    const book = (tx, entry) => tx.query('insert into ledger (entry) values ($1)', [entry]);
    return { store: pgStore(new pg.Pool({ connectionString: address })), book };
  }
  const { sqliteStore } = await import('onceward/sqlite');
  return {
    store: sqliteStore(address),
    book: (tx, entry) => tx.prepare('insert into ledger (entry) values (?)').run(entry),
  };
}
