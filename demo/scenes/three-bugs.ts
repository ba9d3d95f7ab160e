import type { Message } from '../../src/client/types.ts';
import { present } from '../../testkit/present.ts';
import { until } from '../../testkit/until.ts';
import { BUGS } from '../bugs.ts';
import { say, tool } from '../script.ts';
import type { Scene } from './scene.ts';

export const threeBugs: Scene = {
  question: 'fix the three bugs in ~/maths',

  answer({ said, results }) {
    if (said.startsWith('<wake')) return say(['There is news.', ...said.split('\n').flatMap(describeLine)].join('\n'));
    if (!/\bfix\b.*\bbugs\b/i.test(said)) return undefined;
    const refusal = results.find(({ error }) => error)?.error;
    if (refusal) return say(refusal.message);
    if (results.length > 0) return say(`${results.length} agents are on it. Walk away: I am woken when there is news.`);
    const order = ({ name }: { name: string }) => ({
      brief: `Fix ${name}.mjs`,
      repo: '~/maths',
      check: `node ${name}.test.mjs`,
    });
    return say('One task for each.', ...BUGS.map((bug) => tool('task_add', order(bug))));
  },

  async play({ narrate, type, clankie }) {
    narrate('Now the walking away. Each bug gets an agent and a worktree, and Clankie runs the check itself.');
    await type('ask', this.question);
    await clankie.run(['task', 'wait'], { timeout: 0 });
    await until('the captain to report', async () => (await clankie.client.call('usage', {})).wakes_waiting === 0, {
      intervalMs: 250,
    });
    narrate('One passed, one passed on its retry, and one agent crashed. The captain was woken for each, and said so.');
    const { messages } = await clankie.json<{ messages: Message[] }>(['history']);
    await type('history', '--limit', `${messages.length - messages.findIndex(({ role }) => role === 'wake')}`);
    await type('task', 'list');
    const { tasks } = await clankie.client.call('task.list', {});
    const { id } = present(
      tasks.find(({ title }) => title.includes('largest')),
      'task for largest',
    );
    await type('task', 'show', id);
    await type('task', 'land', id);
    await type('usage');
  },
};

function describeLine(line: string) {
  if (!line.startsWith('{')) return [];
  const { title, agent, state, outcome, commit, diffstat, detail, answer } = JSON.parse(line);
  const facts = state === 'verified' ? `at ${commit}, ${diffstat}.` : `- ${detail ?? answer ?? 'it says no more.'}`;
  return `- **${title ?? agent}**: ${state ?? outcome} ${facts}`;
}
