import {
  CreateQueueCommand,
  DeleteMessageBatchCommand,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { sqsSource } from 'onceward/sqs';
import type { Broker, Queue } from './broker.js';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
const clientFor = (endpoint: string): SQSClient => new SQSClient({ endpoint, region: 'us-east-1', credentials });
const urlOf = ({ url, name }: Queue): string => `${url}/000000000000/${name}`;
const LOOPS = 16;

export const fill: Broker['fill'] = async (queue, chunks) => {
  const client = clientFor(queue.url);
  await client.send(new CreateQueueCommand({ QueueName: queue.name }));
  for (const chunk of chunks) {
    const sends: Promise<unknown>[] = [];
    while (chunk.length > 0) {
      const Entries = chunk
        .splice(0, 10)
        .map((each, index) => ({ Id: String(index), MessageBody: JSON.stringify(each) }));
      sends.push(client.send(new SendMessageBatchCommand({ QueueUrl: urlOf(queue), Entries })));
    }
    await Promise.all(sends);
  }
};

/** Several loops of receive ten, handle them together, delete ten. */
export const loop: Broker['loop'] = async (queue, handle) => {
  const [client, QueueUrl] = [clientFor(queue.url), urlOf(queue)];
  let isStopping = false;
  async function work(): Promise<void> {
    while (!isStopping) {
      const { Messages = [] } = await client.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 1 }),
      );
      await Promise.all(Messages.map(({ Body = '' }) => handle(Body)));
      const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
      if (Entries.length > 0) await client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    }
  }
  const running = Promise.all(Array.from({ length: LOOPS }, work));
  return () => {
    isStopping = true;
    return running;
  };
};

export const source: Broker['source'] = (queue) => sqsSource({ client: clientFor(queue.url), queueUrl: urlOf(queue) });
