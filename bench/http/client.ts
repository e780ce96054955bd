import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import type { ContenderFactory } from '../contender.js';
import { provider } from '../provider.js';

/** Posts each message to a server in another process. Node's own client would take more of the two cores than that. */
export const start: ContenderFactory = async (setting) => {
  const server = fork(fileURLToPath(new URL('server.js', import.meta.url)), [JSON.stringify(setting)]);
  const [port] = await once(server, 'message');
  const idle: Socket[] = [];

  return {
    call(message) {
      const socket = idle.pop() ?? connect({ port, host: '127.0.0.1', noDelay: true }).setEncoding('latin1');
      const body = JSON.stringify(message);
      socket.write(
        `POST /charges HTTP/1.1\r\nHost: bench\r\nX-User: ann\r\nIdempotency-Key: ${message.id}\r\n` +
          `Content-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
      );
      return new Promise((resolve, reject) => {
        let answer = '';
        socket.on('data', function read(chunk: string) {
          answer += chunk;
          // Each answer ends with its JSON, or with the last chunk's marker.
          if (
            !/^HTTP.*\r\n[\s\S]*(?:\}|\r\n0\r\n\r\n)$/.test(answer) ||
            (answer.endsWith('}') && /chunked/.test(answer))
          )
            return;
          idle.push(socket.off('data', read));
          if (answer.startsWith('HTTP/1.1 201')) resolve(undefined);
          else reject(new Error(answer));
        });
      });
    },
    async settle() {
      server.send('count');
      [provider.charges] = await once(server, 'message');
    },
    async close() {
      server.disconnect();
      await once(server, 'exit');
    },
  };
};
