import { execa } from 'execa';
import { quote } from '../../testkit/quote.ts';
import type { Sandbox } from '../../testkit/sandbox.ts';
import type { PromptHistory } from '../audit/evidence.ts';
import { withMark } from '../audit/model-log.ts';
import type { PlannedPrompt } from '../plan.ts';
import { retryUntil } from '../waiting.ts';
import { type Agent, FAR } from '../world/world.ts';

const RETRY_MS = 500;

/**
 * The second column: a script around herdr's own CLI. It waits for the agent to be idle, prompts it, waits for it to
 * work and to stop, and reads its screen. It repeats a step that fails, and never loses its place.
 */
export class BareScript {
  readonly #sandbox: Sandbox;
  readonly #running = new Set<{ kill(signal: 'SIGKILL'): boolean }>();

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    sandbox.onDispose(() => this.kill());
  }

  /** Kills the running commands: this column's counterpart of killing the service. */
  kill(): void {
    for (const command of this.#running) command.kill('SIGKILL');
  }

  async send({ number, body }: PlannedPrompt, agent: Agent): Promise<PromptHistory> {
    const history: PromptHistory = { name: `b${number}`, tries: [], told: [] };
    const persist = (verb: string, ...args: string[]) =>
      retryUntil(verb, () => this.#run(agent, verb, ...args).then((result) => !result.failed && result), RETRY_MS);
    const prompt = async () => {
      await persist('wait', '--timeout', '20000');
      const mark = `${history.name}.${history.tries.length}`;
      const { failed, stderr } = await this.#run(agent, 'prompt', withMark(mark, body));
      // Only herdr's own refusal says that nothing was typed. A kill, or a broken connection, says nothing.
      const state = failed ? (stderr.includes('{"error"') ? 'not_delivered' : 'delivery_unknown') : 'delivered';
      history.tries.push({ mark, state });
      return !failed;
    };
    try {
      await retryUntil('herdr to take the prompt', prompt, RETRY_MS);
      // A quick turn may be over already, so only this step's timeout is no failure.
      await retryUntil('work', async () => {
        const { failed, stderr } = await this.#run(agent, 'wait', '--until', 'working', '--timeout', '2000');
        return !failed || stderr.includes('timeout');
      });
      await persist('wait', '--timeout', '20000');
      const screen = await persist('read', '--source', 'visible');
      history.told.push({ outcome: 'finished', answer: screen ? screen.stdout : null });
    } catch (error) {
      history.stuck = String(error);
    }
    return history;
  }

  async #run({ name, isFar }: Agent, verb: string, ...args: string[]) {
    const { env, root, home, herdr } = this.#sandbox;
    const sharing = ['ControlMaster=auto', 'ControlPersist=3', `ControlPath=${root}/bare`].flatMap((each) => [
      '-o',
      each,
    ]);
    const words = ['agent', verb, name, ...args];
    const [program, argv] = isFar ? ['ssh', [...sharing, FAR, 'herdr', ...words.map(quote)]] : [herdr.path, words];
    const options = { env, cwd: home, extendEnv: false, reject: false, stdin: 'ignore', timeout: 30_000 } as const;
    const command = execa(program, argv, options);
    this.#running.add(command);
    return command.finally(() => this.#running.delete(command));
  }
}
