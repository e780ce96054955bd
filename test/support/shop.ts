import { Rejection } from 'onceward';

// The operations of the kill tests, the same in the process that is killed and in the one that survives.
// `at` is called with the name of each point that a holder passes.

export function defineShop(once, { providerUrl, policy, book, at = (_point) => {} }) {
  async function send(method, name, { idempotencyKey, signal }) {
    return (await fetch(`${providerUrl}/${name}/${idempotencyKey}`, { method, signal })).json();
  }
  const external = (name) => ({
    whenUnknown: policy === 'ask' ? (_, context) => send('GET', name, context) : policy,
    async call(_, context) {
      at(`before ${name}`);
      const { value } = await send('POST', name, context);
      at(`after ${name}`);
      return value;
    },
  });
  const atomic = (name) => ({
    async handle(_, { tx }) {
      await book(tx, name);
      at(`after ${name}`);
    },
  });
  const shared = { key: (order) => order.id, lease: '400ms', wait: '60s' };
  const local = book ? atomic : external;

  function ship(order, context) {
    if (order.isUndeliverable) throw new Rejection('no_courier');
    return external('ship').call(order, context);
  }
  return {
    charge: () =>
      once.external('charge', {
        ...shared,
        ...external('charge'),
        ...(book && { record: (_, order, context) => atomic('record').handle(order, context) }),
      }),
    checkout: () =>
      once.saga('checkout', {
        ...shared,
        steps: (first) =>
          first[book ? 'atomic' : 'external']('reserve', { ...local('reserve'), undo: local('release') })
            .external('charge', { ...external('charge'), undo: external('refund') })
            .external('ship', { ...external('ship'), call: ship }),
      }),
  };
}
