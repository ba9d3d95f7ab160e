import { join } from 'node:path';
import type { CallName, Input } from '../src/client/types.ts';
import { startPlanner } from '../testkit/agents/planner.ts';
import type { Clankie, DottedSettings } from '../testkit/clankie.ts';
import type { Model } from '../testkit/model.ts';
import { configurePi } from '../testkit/pi/setup.ts';
import { createRepository } from '../testkit/repository.ts';
import type { Sandbox } from '../testkit/sandbox.ts';
import { until } from '../testkit/until.ts';

const LONG = { timeoutMs: 300_000, intervalMs: 200 };

type Serve = (options: { store: null; settings: DottedSettings }) => Promise<Clankie & { stop(): Promise<unknown> }>;

/** Does a little of each kind of work with real pi agents, and gives the path of the store that it leaves. */
export async function seedStore(sandbox: Sandbox, model: Model, serve: Serve): Promise<string> {
  const { agentModel, plan } = await startPlanner(sandbox);
  const repo = createRepository(join(sandbox.home, 'seed'));
  const service = await serve({
    store: null,
    settings: {
      'tasks.agent': 'pi',
      'tasks.agentArgs': { pi: ['--provider', configurePi(sandbox, agentModel), '--model', 'm'] },
    },
  });
  const call = <Name extends CallName>(name: Name, input: Input<Name>) =>
    service.client.call(name, input, { waitMs: 0 });
  const briefs = [plan('lands', 'echo x > x'), plan('asks', { say: 'Which?\nTASK: QUESTION' })];
  const tools = briefs.map((brief) => ({ name: 'task_add', args: { brief, repo: repo.path, check: 'true' } }));
  model.script = () => (tools.length > 0 ? { tools: tools.splice(0) } : 'ok');
  await call('ask', { text: 'go' });

  const [asks, lands] = (await call('task.list', {})).tasks;
  if (!asks || !lands) throw new Error('The captain did not add both tasks.');
  for (const { id } of [lands, asks]) await call('task.wait', { id });
  const hasNoWakes = async () => (await call('usage', {})).wakes_waiting === 0;
  await until('the wakes', hasNoWakes, LONG);
  await call('task.land', { id: lands.id });
  await call('task.cancel', { id: asks.id });
  await until('the clean-up', async () => (await call('task.list', {})).tasks.every(({ cleanup }) => cleanup), LONG);
  await until('the last wakes', hasNoWakes, LONG);
  await service.stop();
  model.script = undefined;
  return service.places.store;
}
