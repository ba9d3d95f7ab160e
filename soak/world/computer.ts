import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sendSignal } from '../../src/hosts/signal.ts';
import type { HerdrSession } from '../../testkit/herdr/session.ts';
import { nodeCommand, PI, type Sandbox, writeScript } from '../../testkit/sandbox.ts';
import { retryUntil, sleep } from '../waiting.ts';

const POLL_MS = 500;
const UNSTARTED_MS = 10_000;

/** Gives a sandbox's pi the scripted model. Each process names itself in a header, so a retry is told from a repeat. */
export function setUpPi({ home, bin }: Sandbox, baseUrl: string): void {
  const [folder, program] = [join(home, '.pi/agent'), join(bin, 'pi')];
  const mock = { baseUrl, api: 'openai-completions', apiKey: 'dummy', models: [{ id: 'm' }] };
  const files = {
    'models.json': { providers: { mock: { ...mock, headers: { 'x-run': '$SOAK_RUN' } } } },
    'settings.json': { defaultProvider: 'mock', defaultModel: 'm', retry: { maxRetries: 2, baseDelayMs: 300 } },
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, value] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(value));
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Agent\nemail = agent@example.test\n');
  writeScript(program, `SOAK_RUN=$$-$(date +%s%N) ${nodeCommand(PI)}`);
}

/** One herdr, and the agents in it that take prompts. Each agent is started again when it has gone, as an owner would. */
export class Computer {
  readonly herdr: HerdrSession;
  readonly #names: string[];
  readonly #restarting: Promise<unknown>;
  #spinning = new Set<string>();
  #restartedAt: number | undefined;
  #isOver = false;

  constructor(herdr: HerdrSession, names: string[]) {
    this.herdr = herdr;
    this.#names = names;
    for (const name of names) mkdirSync(join(herdr.sandbox.home, name));
    this.#restarting = this.#restartMissing();
  }

  async restart(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const before = await this.herdr.snapshot();
    await this.herdr.stop(signal);
    await retryUntil('herdr to start', () => this.herdr.start().then(() => true));
    this.#restartedAt = Date.now();
    // herdr saves its layout late, or not at all on a full disk, and so brings back what had been closed.
    await this.#close((label) => !before.workspaces.some((each) => each.label === label));
  }

  /** kill -9 of an agent. `share` says which. Gives whether there was one. */
  async crash(share: number): Promise<boolean> {
    const { agents } = await this.herdr.snapshot();
    return this.#kill(agents[Math.floor(share * agents.length)]?.pane_id);
  }

  /** pi can spin for ever after a write has failed. Ends each pi that shows that error, unchanged since the last call. */
  async endHung(): Promise<number> {
    const [before, ended] = [this.#spinning, []] as [Set<string>, boolean[]];
    this.#spinning = new Set();
    for (const { pane_id } of (await this.herdr.snapshot()).agents) {
      const screen = `${pane_id} ${await this.herdr.read(pane_id)}`.replace(/\p{Script=Braille}/gu, '');
      if (!/Error: E(NOSPC|EXIST).*── +Working/s.test(screen)) continue;
      if (before.has(screen)) ended.push(await this.#kill(pane_id));
      else this.#spinning.add(screen);
    }
    return ended.filter(Boolean).length;
  }

  async #kill(pane_id: string | undefined): Promise<boolean> {
    const { process_info } = await this.herdr.call('pane.process_info', { pane_id });
    const pi = process_info.foreground_processes.find(({ name }) => name === 'pi');
    return pi !== undefined && sendSignal(pi.pid, 'SIGKILL');
  }

  async closeAgents(): Promise<void> {
    this.#isOver = true;
    await this.#restarting;
    await this.#close((label) => this.#names.includes(label)).catch(() => {});
  }

  async #restartMissing(): Promise<void> {
    for (; !this.#isOver; await sleep(POLL_MS)) {
      const snapshot = await this.herdr.snapshot().catch(() => undefined);
      const missing = this.#names.filter((name) => snapshot?.agents.every((agent) => agent.name !== name));
      if (snapshot && Date.now() - (this.#restartedAt ?? Infinity) > UNSTARTED_MS) {
        this.#restartedAt = undefined;
        for (const { name, pane_id } of snapshot.agents)
          if (name && this.#names.includes(name) && !(await this.#isStarted(pane_id))) missing.push(name);
      }
      // herdr may go away at any step, and the next round begins again.
      await Promise.allSettled(missing.map((name) => this.#startAgent(name)));
    }
  }

  /** herdr starts the agents that it restores only when all its screens are still, which here may be never. */
  #isStarted(pane_id: string): Promise<boolean> {
    return this.herdr.call('pane.process_info', { pane_id }).then(Boolean, () => false);
  }

  async #startAgent(name: string): Promise<void> {
    await this.#close((label) => label === name);
    const { pane_id } = await this.herdr.addShell({ cwd: join(this.herdr.sandbox.home, name), label: name });
    await this.herdr.startAgent({ name, kind: 'pi', pane_id, args: ['--continue'], timeout_ms: 60_000 });
  }

  async #close(isChosen: (label: string) => boolean): Promise<void> {
    for (const { workspace_id, label } of (await this.herdr.snapshot()).workspaces) {
      // Somebody else may close it first.
      if (isChosen(label)) await this.herdr.call('workspace.close', { workspace_id }).catch(() => {});
    }
  }
}
