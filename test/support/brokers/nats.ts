import { randomUUID } from 'node:crypto';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, headers, nanos } from '@nats-io/transport-node';
import { onTestFinished } from 'vitest';
import { openBroker, SESSION_MS } from '../open-broker.js';
import { server } from '../servers.js';
import { inChunks, wireHeaders } from './headers.js';

export const natsHarness = {
  capabilities: { keepsOrder: true, carriesBytes: true, needsKeepAlive: true, deduplicates: true },
  async create(url = server('nats').url, { consumer = {}, stream = {} } = {}) {
    const name = `test-${randomUUID()}`;
    const connection = await connect({
      servers: url,
      token: 's3cret',
      maxReconnectAttempts: -1,
      reconnectTimeWait: 100,
    });
    onTestFinished(() => connection.close());
    const manager = await jetstreamManager(connection, { timeout: 60_000 });
    await manager.streams.add({ name, subjects: [name], ...stream });
    await manager.consumers.add(name, {
      durable_name: 'shop',
      ack_policy: 'explicit',
      ack_wait: nanos(SESSION_MS),
      ...consumer,
    });
    const client = manager.jetstream();
    function send({ body, ...rest }) {
      const all = headers();
      for (const header of Object.entries(wireHeaders(rest))) all.set(...header);
      return client.publish(name, body, { headers: all });
    }
    return {
      ...(await openBroker({ kind: 'nats', url, name })),
      connection,
      client,
      async publish(messages) {
        for (const chunk of inChunks(messages, 1000)) await Promise.all(chunk.map(send));
      },
      async backlog() {
        const { num_pending, num_ack_pending } = await manager.consumers.info(name, 'shop');
        return num_pending + num_ack_pending;
      },
    };
  },
};
