import { execa } from 'execa';
import { quote } from '../../testkit/quote.ts';
import type { Sandbox } from '../../testkit/sandbox.ts';
import type { PromptStory } from '../judge/evidence.ts';
import { withMark } from '../judge/sightings.ts';
import type { PlannedPrompt } from '../plan.ts';
import { insist } from '../waiting.ts';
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

  /** What kill -9 of the service is to Clankie. */
  kill(): void {
    for (const command of this.#running) command.kill('SIGKILL');
  }

  async send({ number, body }: PlannedPrompt, agent: Agent): Promise<PromptStory> {
    const story: PromptStory = { name: `b${number}`, tries: [], told: [] };
    const persist = (verb: string, ...args: string[]) =>
      insist(verb, () => this.#run(agent, verb, ...args).then((result) => !result.failed && result), RETRY_MS);
    const prompt = async () => {
      await persist('wait', '--timeout', '20000');
      const mark = `${story.name}.${story.tries.length}`;
      const { failed, stderr } = await this.#run(agent, 'prompt', withMark(mark, body));
      // Only herdr's own refusal says that nothing was typed. A kill, or a broken connection, says nothing.
      const state = failed ? (stderr.includes('{"error"') ? 'not_delivered' : 'delivery_unknown') : 'delivered';
      story.tries.push({ mark, state });
      return !failed;
    };
    try {
      await insist('herdr to take the prompt', prompt, RETRY_MS);
      // A quick turn may be over already, so only this step's timeout is no failure.
      await insist('work', async () => {
        const { failed, stderr } = await this.#run(agent, 'wait', '--until', 'working', '--timeout', '2000');
        return !failed || stderr.includes('timeout');
      });
      await persist('wait', '--timeout', '20000');
      const screen = await persist('read', '--source', 'visible');
      story.told.push({ outcome: 'finished', answer: screen ? screen.stdout : null });
    } catch (error) {
      story.stuck = String(error);
    }
    return story;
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
