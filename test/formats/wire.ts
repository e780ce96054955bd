import { EventEmitter, once } from 'node:events';
import { register } from 'node:module';
import { createServer } from 'node:net';
import { signal } from '../support/waiting.js';

// What each sink hands to its client, and what each source makes of that. The clients are stand-ins, since only our
// side is frozen here: the brokers' own suites prove that these fields survive the real ones.
//   write(message)   gives the message as the client is to send it, as JSON
//   read(wire)       gives its delivery

const BASE = {
  id: '6f1c0e52-93b7-4d18-a2c4-5e7f8091a2b3',
  topic: 'orders',
  headers: {},
  timestamp: new Date('2020-02-29T12:34:56.789Z'),
  body: Buffer.from('{"note":"é😀"}'),
};

const STAMP = {
  'onceward-producer': '0b9d7c1e-52a4-4f6b-9c3d-7e8f90a1b2c3',
  'onceward-stream': '5f0c2a9be1d34c7788a6f1e2d3c4b5a6',
  'onceward-sequence': '4',
  'onceward-previous': '2',
};

/** As the relay gives them to a sink whose destination is `orders`. Fixtures hold these, so never change one. */
export const MESSAGES = {
  bare: BASE,
  ordered: { ...BASE, orderingKey: 'account-7', headers: { trace: 'é', ...STAMP } },
  renamed: { ...BASE, topic: 'débité', orderingKey: '["tenant é","7"]', headers: STAMP },
  awkward: {
    ...BASE,
    headers: { 'a b': '1', lines: 'é\n', nul: '\0', empty: '', length: '2', 'Nats-Rollup': 'all', 'aws.x': '3' },
  },
  crowded: { ...BASE, headers: { ...Object.fromEntries([...'abcdefgh'].map((name) => [name, name])), ...STAMP } },
};

/** The broker's own, which must not be taken for the message's. */
const ARRIVED_AT = Date.parse('2021-01-01');

const ignore = async () => {};
const never = () => new Promise(() => {});

const standIns = {};
Object.assign(globalThis, { standIns });
register('./stand-ins.mjs', import.meta.url);

// Should the hook ever miss, the real library comes here and fails, instead of finding somebody's broker.
const deadEnd = createServer((socket) => socket.destroy()).unref();
await once(deadEnd.listen(0, '127.0.0.1'), 'listening');
const NOWHERE = `127.0.0.1:${deadEnd.address().port}`;

/** `makeSink` gets the function that its client calls with what it is to send. */
async function written(message, makeSink) {
  const wire = signal();
  const connection = await makeSink(wire.fire).connect(ignore);
  await connection.send(message);
  await connection.close();
  return wire;
}

async function delivered(source) {
  const delivery = signal();
  const failure = signal();
  const subscription = await source.subscribe({ prefetch: 1, deliver: delivery.fire, lost: failure.fire });
  return Promise.race([delivery, failure.then((error) => Promise.reject(error))]).finally(() => subscription.close());
}

function standInForRabbit(methods) {
  const channel = async () => Object.assign(new EventEmitter(), { prefetch: ignore, close: ignore }, methods);
  const model = { createChannel: channel, createConfirmChannel: channel, close: ignore };
  standIns.amqplib = Object.assign(new EventEmitter(), model);
}

function standInForNats(client) {
  standIns['@nats-io/transport-node'] = { closed: never, isClosed: () => true, flush: ignore, close: ignore };
  standIns['@nats-io/jetstream'] = client;
}

function sqs(queue) {
  const queueUrl = `http://${NOWHERE}/000000000000/${queue}`;
  return {
    async write(message) {
      const { sqsSink } = await import('onceward/sqs');
      return written(message, (sent) => {
        async function send({ input: { Entries = [] } }) {
          for (const { Id: _, ...entry } of Entries) sent(entry);
          return { Successful: Entries };
        }
        return sqsSink({ client: { send }, queueUrl });
      });
    },
    async read({ MessageBody: Body, MessageAttributes, MessageGroupId }) {
      const { sqsSource } = await import('onceward/sqs');
      const Attributes = { MessageGroupId, SentTimestamp: String(ARRIVED_AT), ApproximateReceiveCount: '1' };
      const waiting = [{ MessageId: 'theirs', ReceiptHandle: 'receipt', Body, MessageAttributes, Attributes }];
      async function send({ input: { MaxNumberOfMessages, Entries } }) {
        if (MaxNumberOfMessages) return { Messages: waiting.splice(0) };
        return { Attributes: { VisibilityTimeout: '30' }, Successful: Entries };
      }
      return delivered(sqsSource({ client: { send }, queueUrl }));
    },
  };
}

export const BROKERS = {
  rabbitmq: {
    async write(message) {
      const { rabbitSink } = await import('onceward/rabbitmq');
      return written(message, (sent) => {
        standInForRabbit({
          publish(_, routingKey, content, properties, confirm) {
            sent({ routingKey, properties, content: String(content) });
            confirm();
          },
        });
        return rabbitSink({ url: `amqp://${NOWHERE}`, exchange: '' });
      });
    },
    async read({ routingKey, properties, content }) {
      const { rabbitSource } = await import('onceward/rabbitmq');
      const message = { fields: { routingKey, deliveryTag: 1 }, properties, content: Buffer.from(content) };
      standInForRabbit({ consume: async (_, deliver) => deliver(message) });
      return delivered(rabbitSource({ url: `amqp://${NOWHERE}`, queue: 'orders' }));
    },
  },

  // Both clients' adapters turn messages into records, and back, with the same code.
  kafka: {
    async write(message) {
      const { kafkajsSink } = await import('onceward/kafkajs');
      return written(message, (sent) => {
        async function send({ topic, messages: [record] }) {
          sent({ topic, ...record, value: String(record.value) });
          return [{ partition: record.partition }];
        }
        const producer = () => ({ connect: ignore, disconnect: ignore, send });
        return kafkajsSink({ kafka: { producer }, topic: 'orders' });
      });
    },
    async read({ topic, key, value, headers }) {
      const { toMessage } = await import('../../dist/brokers/kafka/record.js');
      const bytes = Object.entries(headers).map(([name, text]) => [name, Buffer.from(text)]);
      return toMessage(topic, {
        key: Buffer.from(key),
        value: Buffer.from(value),
        headers: bytes,
        timestamp: ARRIVED_AT,
      });
    },
  },

  pulsar: {
    async write(message) {
      const { pulsarSink } = await import('onceward/pulsar');
      return written(message, (sent) => {
        const createProducer = async ({ topic }) => ({
          send: async (wire) => sent({ topic, ...wire, data: String(wire.data) }),
          isConnected: () => true,
          close: ignore,
        });
        return pulsarSink({ client: { createProducer, getPartitionsForTopic: ignore }, topic: 'orders' });
      });
    },
    async read({ topic, data, properties, partitionKey }) {
      const { pulsarSource } = await import('onceward/pulsar');
      const receive = async () => ({
        getTopicName: () => `persistent://public/default/${topic}-partition-0`,
        getProperties: () => properties,
        getData: () => Buffer.from(data),
        getPublishTimestamp: () => ARRIVED_AT,
        getRedeliveryCount: () => 0,
        getPartitionKey: () => partitionKey,
        getOrderingKey: () => '',
      });
      const subscribe = async () => ({ receive, isConnected: () => true, close: ignore });
      return delivered(pulsarSource({ client: { subscribe }, topic, subscription: 'shop' }));
    },
  },

  nats: {
    async write(message) {
      const { natsSink } = await import('onceward/nats');
      return written(message, (sent) => {
        standInForNats({
          async publish(subject, data, { headers }) {
            sent({ subject, headers: Object.fromEntries(headers), data: String(data) });
            return { stream: 'orders', seq: 1 };
          },
        });
        return natsSink({ servers: NOWHERE, subject: 'orders' });
      });
    },
    async read({ subject, headers, data }) {
      const { natsSource } = await import('onceward/nats');
      const info = { timestampNanos: ARRIVED_AT * 1e6 };
      const message = { subject, headers: Object.entries(headers), data: Buffer.from(data), info };
      const consumer = { info: async () => ({ config: { ack_policy: 'explicit' } }), fetch: async () => [message] };
      standInForNats({ consumers: { get: async () => consumer } });
      return delivered(natsSource({ servers: NOWHERE, stream: 'orders', consumer: 'shop' }));
    },
  },

  sqs: sqs('orders'),
  'sqs-fifo': sqs('orders.fifo'),
};

/** A line for each broker and message. */
export async function writeWire() {
  let lines = '';
  for (const [broker, { write, read }] of Object.entries(BROKERS)) {
    for (const [name, message] of Object.entries(MESSAGES)) {
      const wire = await write(message);
      lines += `${JSON.stringify({ broker, name, wire, envelope: (await read(wire)).envelope })}\n`;
    }
  }
  return lines;
}
