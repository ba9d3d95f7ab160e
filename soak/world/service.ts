import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Clankie, LAUNCHER } from '../../testkit/clankie.ts';
import { NODE_FLAGS } from '../../testkit/fast-node.ts';
import { retryUntil, sleep } from '../waiting.ts';

const RESTART_MS = 100;

/** Keeps `clankie serve` running, as launchd or systemd would. */
export class Supervisor {
  /** What the service said each time that it ended without being told to. */
  readonly exits: string[] = [];
  readonly #clankie: Clankie;
  readonly #watching: Promise<void>;
  #child: ChildProcess | undefined;
  #isOver = false;

  constructor(clankie: Clankie) {
    this.#clankie = clankie;
    this.#watching = this.#watch();
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  untilUp() {
    return retryUntil('the service to answer', () => this.#clankie.client.call('status', {}), 50);
  }

  /** Resolves when a process has really died of it. */
  async kill(): Promise<void> {
    await retryUntil(
      'a service to kill',
      async () => this.#child?.kill('SIGKILL') && (await once(this.#child, 'exit'))[1] === 'SIGKILL',
      20,
    );
  }

  async stop(): Promise<void> {
    this.#isOver = true;
    this.#child?.kill();
    await this.#watching;
  }

  async #watch(): Promise<void> {
    while (!this.#isOver) {
      const { env } = this.#clankie;
      const child = spawn(process.execPath, [...NODE_FLAGS, LAUNCHER, 'serve'], {
        env,
        cwd: '/',
        stdio: ['ignore', 'ignore', 'pipe'],
      });
      let said = '';
      child.stderr.on('data', (text) => {
        said = (said + text).slice(-2000);
      });
      this.#child = child;
      const [code, signal] = await once(child, 'exit');
      this.#child = undefined;
      if (!child.killed) this.exits.push(`${code ?? signal}: ${said.trim()}`);
      await sleep(child.killed ? RESTART_MS : RESTART_MS * 10);
    }
  }
}
