import { type ChildProcess, fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { type Filter, startProxy } from '../test/servers/proxy.js';
import { DATABASES } from './databases.js';
import { ReplyLoss } from './reply-loss.js';
import type { Setting } from './services/setting.js';

type Link = Awaited<ReturnType<typeof startProxy>>;

const PROGRAM = fileURLToPath(new URL('services/main.ts', import.meta.url));
const RESTART_MS = 1000;

/** A service's process, behind proxies of its own, and started again whenever it ends, as an orchestrator would. */
export class Replica {
  readonly name: string;
  readonly setting: Setting;
  isReady = false;
  /** How often it has ended by itself after it was ready. No fault should bring that about. */
  deaths = 0;
  readonly commitReplies = new ReplyLoss();
  links!: Record<'database' | 'broker', Link>;
  readonly #events = new EventEmitter();
  #child: ChildProcess | undefined;
  #isStopping = false;
  #supervising: Promise<void> | undefined;

  constructor(setting: Setting) {
    this.setting = setting;
    this.name = `${setting.service} ${setting.replica}`;
  }

  async start(logFolder: string): Promise<void> {
    this.links = {
      database: await startProxy(this.setting.databaseUrl, () => this.#commitFilter()),
      broker: await startProxy(this.setting.brokerUrl),
    };
    process.on('exit', () => this.signal('SIGKILL'));
    this.#supervising = this.#supervise(openSync(join(logFolder, `${this.name.replace(' ', '-')}.log`), 'a'));
    await once(this.#events, 'ready');
  }

  signal(signal: NodeJS.Signals): void {
    if (signal === 'SIGKILL') this.isReady = false;
    this.#child?.kill(signal);
  }

  /** Lets it finish what it has in hand. */
  async stop(): Promise<void> {
    if (!this.isReady) await once(this.#events, 'ready');
    this.#isStopping = true;
    this.#child?.send('stop');
    await this.#supervising;
  }

  async #supervise(log: number): Promise<void> {
    const setting = { ...this.setting, databaseUrl: this.links.database.url, brokerUrl: this.links.broker.url };
    while (!this.#isStopping) {
      this.#child = fork(PROGRAM, [JSON.stringify(setting)], { stdio: ['ignore', log, log, 'ipc'] });
      this.#child.on('message', () => {
        this.isReady = true;
        this.#events.emit('ready');
      });
      const [code] = await once(this.#child, 'exit');
      if (this.isReady && code !== 0) this.deaths++;
      this.isReady = false;
      // It could not reach a server at start-up.
      if (code) await setTimeout(RESTART_MS);
    }
  }

  #commitFilter(): Filter {
    const isCommit = DATABASES[this.setting.database].commitSpotter();
    return (chunk, cut) => {
      if (!isCommit(chunk) || !this.commitReplies.takesNext()) return chunk;
      cut();
      return undefined;
    };
  }
}
