import { createOnce, sequence, subscribe } from 'onceward';
import { z } from 'zod';
import { inMode } from './modes.js';
import { openBroker } from './open-broker.js';
import { openStore } from './open-store.js';

// A consumer in a process of its own, for tests to kill. It books each order's id in the ledger.
// With `sink` it also emits each order, and runs a relay. With `followsProducer` its guard takes the place of the key.

const {
  address,
  source,
  bodies,
  mode = 'single',
  consume = {},
  timeout,
  sink,
  followsProducer,
} = JSON.parse(process.argv[2]);
const { store, book: write } = await openStore(address);
const once = createOnce({ name: 'shop', store, logger: false, timeout });
const die = () => process.kill(process.pid, 'SIGKILL');

const book = once.atomic(
  'book',
  inMode(mode, {
    input: z.looseObject({ id: z.string().optional() }),
    ...(followsProducer
      ? { guard: sequence.ofProducer({ start: 'first' }) }
      : { key: (order) => order.id, orderBy: (order) => order.account }),
    async handle(order, { tx, emit }) {
      await write(tx, order.id);
      if (sink) emit(sink.name, order, { orderBy: order.account });
      if (order.trouble === 'kills') die();
      if (order.trouble === 'throws') throw new Error('deliberately broken');
      if (order.trouble === 'freezes') {
        await new Promise((resolve) => process.send('freezing', resolve));
        process.kill(process.pid, 'SIGSTOP');
      }
    },
  }),
);

function decode(body) {
  if (String(body) === 'kills its decoder') die();
  return JSON.parse(body);
}

let applied = 0;
subscribe('outcome', ({ status }) => {
  if (status === 'applied' && ++applied % 50 === 0) process.send({ applied: 50 });
  if (status === 'applied' && process.env.DIE_BEFORE_ACK) die();
});
process.on('disconnect', () => process.exit(1));

/** Dies when the broker has confirmed a message, before the outbox hears of it. */
const fatal = (real) => ({
  ...real,
  connect: async (onLost) => {
    const connection = await real.connect(onLost);
    return { send: (message) => connection.send(message).then(die) };
  },
});

if (sink) {
  const real = (await openBroker(sink)).sink();
  await once.relay(process.env.DIE_AFTER_SEND ? fatal(real) : real);
  if (!source) await new Promise(() => {});
}
const consumer = await once.consume(source ? (await openBroker(source)).source() : bodies, book, {
  decode,
  ...consume,
});
process.on('message', () => consumer.stop());
process.send('ready');
await consumer.done;
await once.close();
process.exit(0);
