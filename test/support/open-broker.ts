import { createRequire } from 'node:module';

// Sources and sinks by a harness's `address`, here and in workers. Each client is loaded only where it is used.

/** Short, so that what a killed process had comes back soon. */
export const SESSION_MS = 3000;

export const hostOf = (url: string) => new URL(url).host;

/** The client reports a failure only when its time is up. So that is short where a test waits for one, and only there. */
export function newPulsarClient(serviceUrl, { isToFail = false } = {}) {
  const { Client, LogLevel } = createRequire(import.meta.url)('pulsar-client');
  return new Client({ serviceUrl, logLevel: LogLevel.ERROR, log() {}, operationTimeoutSeconds: isToFail ? 5 : 120 });
}

export async function sqsClients() {
  process.env.AWS_EC2_METADATA_DISABLED = 'true';
  const { SQSClient } = await import('@aws-sdk/client-sqs');
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
  return (endpoint) => new SQSClient({ endpoint, region: 'us-east-1', credentials });
}

const OPENERS = {
  async rabbitmq({ name }) {
    const { rabbitSink, rabbitSource } = await import('onceward/rabbitmq');
    return { source: (url) => rabbitSource({ url, queue: name }), sink: (url) => rabbitSink({ url, exchange: '' }) };
  },
  async kafka({ name }) {
    const { kafkaSink, kafkaSource } = await import('onceward/kafka');
    const group = { groupId: name, topics: [name], sessionTimeout: SESSION_MS, heartbeatInterval: 200 };
    return {
      source: (url, more) => kafkaSource({ bootstrapBrokers: [hostOf(url)], ...group, ...more }),
      sink: (url, more) => kafkaSink({ bootstrapBrokers: [hostOf(url)], ...more }),
    };
  },
  async kafkajs({ name }) {
    const [{ kafkajsSink, kafkajsSource }, { default: kafkajs }] = await Promise.all([
      import('onceward/kafkajs'),
      import('kafkajs'),
    ]);
    const group = { groupId: name, topics: [name], sessionTimeout: SESSION_MS, heartbeatInterval: 200 };
    const retry = { retries: 3, initialRetryTime: 50 };
    const client = (url, sasl) =>
      new kafkajs.Kafka({
        brokers: [hostOf(url)],
        logLevel: kafkajs.logLevel.NOTHING,
        connectionTimeout: 10_000,
        retry,
        sasl,
      });
    return {
      source: (url, { sasl, ...more } = {}) =>
        kafkajsSource({ kafka: client(url, sasl), ...group, maxWaitTimeInMs: 100, retry, ...more }),
      sink: (url, { sasl, ...more } = {}) => kafkajsSink({ kafka: client(url, sasl), ...more }),
    };
  },
  async pulsar({ url: direct, name, subscriptionType }, onDone) {
    const { pulsarSink, pulsarSource } = await import('onceward/pulsar');
    function newClient(url, isToFail = url !== direct) {
      const client = newPulsarClient(url, { isToFail });
      onDone(() => void client.close().catch(() => {}));
      return client;
    }
    return {
      source: (url, more) =>
        pulsarSource({ client: newClient(url), topic: name, subscription: 'shop', subscriptionType, ...more }),
      sink: (url, { isToFail, ...more } = {}) => pulsarSink({ client: newClient(url, isToFail), ...more }),
    };
  },
  async nats({ name }) {
    const { natsSink, natsSource } = await import('onceward/nats');
    return {
      source: (servers, more) => natsSource({ servers, token: 's3cret', stream: name, consumer: 'shop', ...more }),
      sink: (servers, more) => natsSink({ servers, token: 's3cret', ...more }),
    };
  },
  async sqs({ queueUrl }) {
    const [{ sqsSink, sqsSource }, newClient] = await Promise.all([import('onceward/sqs'), sqsClients()]);
    return {
      source: (url, more) => sqsSource({ client: newClient(url), queueUrl, visibility: SESSION_MS, ...more }),
      sink: (url, more) => sqsSink({ client: newClient(url), queueUrl, ...more }),
    };
  },
};

/** `onDone` takes what is to be closed after the test. */
export async function openBroker(address, onDone = (_close) => {}) {
  const { source, sink } = await OPENERS[address.kind](address, onDone);
  return {
    url: address.url,
    topic: address.name,
    address,
    source: (via = address.url, more = undefined) => source(via, more),
    sink: (via = address.url, more = undefined) => sink(via, more),
  };
}
