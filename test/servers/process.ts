import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const NOBODY = 65534;
const START_TIMEOUT_MS = 120_000;

/** Spawn options for servers that refuse to run as root. */
export const unprivileged = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

export function dataFolder(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), `onceward-${name}-`));
  if (unprivileged.uid) chownSync(folder, NOBODY, NOBODY);
  return folder;
}

const handedOut = new Set<number>();

/** Below the range that the system gives to outgoing connections, so that a restarting server gets its port back. */
export async function freePort(): Promise<number> {
  while (true) {
    const server = createServer().listen(10_000 + Math.floor(Math.random() * 20_000), '127.0.0.1');
    try {
      await once(server, 'listening');
    } catch {
      continue;
    }
    const { port } = server.address() as AddressInfo;
    await new Promise((resolve) => server.close(resolve));
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    return port;
  }
}

const running = new Set<ChildProcess>();

function signalGroup(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    process.kill(-(child.pid as number), signal);
  } catch {
    // It has gone already.
  }
}

process.on('exit', () => {
  for (const child of running) signalGroup(child, 'SIGKILL');
});

export interface Daemon {
  stop(signal: NodeJS.Signals): Promise<void>;
}

/** Starts a server in a process group of its own, and resolves once `probe` does. */
export async function startDaemon(
  program: string,
  args: string[],
  options: SpawnOptions,
  probe: () => Promise<unknown>,
): Promise<Daemon> {
  const child = spawn(program, args, { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  running.add(child);
  let output = '';
  const keep = (chunk: Buffer) => {
    output = (output + chunk).slice(-4000);
  };
  child.stdout?.on('data', keep);
  child.stderr?.on('data', keep);
  child.on('error', (error) => keep(Buffer.from(error.message)));
  // 'close' comes when the last of its children has let go of the pipes.
  const closed = new Promise((resolve) => child.on('close', resolve)).then(() => running.delete(child));

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (true) {
    try {
      await probe();
      break;
    } catch (cause) {
      if (!running.has(child) || Date.now() > deadline)
        throw new Error(`${program} did not start:\n${output}`, { cause });
      await setTimeout(50);
    }
  }
  return {
    async stop(signal) {
      signalGroup(child, signal);
      await closed;
    },
  };
}

export async function isListening(port: number): Promise<void> {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
}

/** Starts a server that a test can kill, and start again on the same data. */
export async function restartable(folder: string, launch: () => Promise<Daemon>, signal: NodeJS.Signals = 'SIGKILL') {
  let daemon = await launch();
  return {
    crash: () => daemon.stop(signal),
    async start() {
      daemon = await launch();
    },
    async stop() {
      await daemon.stop(signal);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
