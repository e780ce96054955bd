import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { connect } from 'amqplib';
import { programs } from './install.js';
import { dataFolder, freePort, isListening, restartable, startDaemon } from './process.js';

export async function startRabbit() {
  const bin = programs('rabbitmq');
  const folder = dataFolder('rabbitmq');
  const [port, tlsPort, distributionPort, epmdPort] = await Promise.all([
    freePort(),
    freePort(),
    freePort(),
    freePort(),
  ]);
  const url = `amqp://tester:s3cret@127.0.0.1:${port}`;
  const certificate = join(folder, 'cert.pem');
  const env = {
    PATH: bin + delimiter + process.env.PATH,
    HOME: folder,
    LANG: 'C.UTF-8',
    RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
    RABBITMQ_MNESIA_BASE: join(folder, 'data'),
    RABBITMQ_LOG_BASE: join(folder, 'log'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
    RABBITMQ_NODENAME: `onceward${port}@localhost`,
    RABBITMQ_DIST_PORT: String(distributionPort),
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(epmdPort),
    // Erlang's schedulers spin while idle, which takes time from everything else on a small machine.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
      '-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none',
  };
  const options = { env, cwd: folder };
  const selfSigned = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=onceward -keyout key.pem -out cert.pem';
  execFileSync('openssl', [...selfSigned.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    ...options,
    stdio: 'pipe',
  });
  writeFileSync(env.RABBITMQ_ENABLED_PLUGINS_FILE, '[].');
  writeFileSync(
    env.RABBITMQ_CONFIG_FILE,
    `listeners.tcp.1 = 127.0.0.1:${port}
listeners.ssl.1 = 127.0.0.1:${tlsPort}
ssl_options.certfile = ${certificate}
ssl_options.keyfile = ${join(folder, 'key.pem')}
ssl_options.verify = verify_none
ssl_options.fail_if_no_peer_cert = false
max_message_size = 1048576
default_user = tester
default_pass = s3cret
`,
  );

  // Our own port mapper, since the one that RabbitMQ would start outlives it.
  const epmd = await startDaemon('epmd', [], options, () => isListening(epmdPort));
  const server = await restartable(folder, () =>
    startDaemon(join(bin, 'rabbitmq-server'), [], options, async () => (await connect(url)).close()),
  );
  const stop = () => server.stop().then(() => epmd.stop('SIGKILL'));
  return { url, tlsUrl: `amqps://127.0.0.1:${tlsPort}`, certificate, ...server, stop };
}
