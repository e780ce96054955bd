import { randomUUID } from 'node:crypto';
import { CreateQueueCommand, GetQueueAttributesCommand, SendMessageBatchCommand } from '@aws-sdk/client-sqs';
import { onTestFinished } from 'vitest';
import { openBroker, sqsClients } from '../open-broker.js';
import { server } from '../servers.js';
import { inChunks, wireHeaders } from './headers.js';

export function sqsHarness(type: 'standard' | 'fifo') {
  const isFifo = type === 'fifo';
  return {
    capabilities: { hasOrderingKeys: isFifo, needsKeepAlive: true, deduplicates: isFifo },
    async create(url = server('sqs').url) {
      const name = `test-${randomUUID()}${isFifo ? '.fifo' : ''}`;
      const client = (await sqsClients())(url);
      onTestFinished(() => client.destroy());
      const { QueueUrl } = await client.send(
        new CreateQueueCommand({ QueueName: name, Attributes: isFifo ? { FifoQueue: 'true' } : {} }),
      );
      const toEntry = ({ body, orderingKey = randomUUID(), ...rest }, index) => ({
        Id: String(index),
        MessageBody: String(body),
        MessageAttributes: Object.fromEntries(
          Object.entries(wireHeaders(rest)).map(([header, StringValue]) => [
            header,
            { DataType: 'String', StringValue },
          ]),
        ),
        ...(isFifo && { MessageGroupId: orderingKey, MessageDeduplicationId: randomUUID() }),
      });
      return {
        ...(await openBroker({ kind: 'sqs', url, name, queueUrl: QueueUrl })),
        client,
        async publish(messages) {
          for (const chunk of inChunks(messages, 10)) {
            const { Failed = [] } = await client.send(
              new SendMessageBatchCommand({ QueueUrl, Entries: chunk.map(toEntry) }),
            );
            if (Failed.length > 0) throw new Error(Failed[0].Message);
          }
        },
        async backlog() {
          const { Attributes } = await client.send(
            new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
          );
          return (
            Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible)
          );
        },
      };
    },
  };
}
