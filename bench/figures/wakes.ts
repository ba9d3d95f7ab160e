import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallName, Input } from '../../src/client/types.ts';
import { startPlanner } from '../../testkit/agents/planner.ts';
import { type ModelRequest, startModel, type ToolCall } from '../../testkit/model.ts';
import { configurePi } from '../../testkit/pi/setup.ts';
import { present } from '../../testkit/present.ts';
import { createRepository } from '../../testkit/repository.ts';
import { until } from '../../testkit/until.ts';
import { countTokens, isWoken, wakeIn } from '../../testkit/wakes.ts';
import { describeSpread, row } from '../measure.ts';
import type { Rig } from '../rig.ts';

const TOGETHER = 20;
const LONG = { timeoutMs: 600_000, intervalMs: 200 };
const ANSWER = `${'I found the fault, mended it, and added a test that fails without the change. '.repeat(8)}\nTASK: DONE`;

/** What waking costs, with a real pi for each task, among the idle fleet. */
export async function wakes(rig: Rig) {
  const { sandbox } = rig;
  await rig.stopService();
  const { agentModel, plan, release, requestsOf } = await startPlanner(sandbox);
  const repo = createRepository(join(sandbox.home, 'wakes'));
  const stamp = join(sandbox.root, 'checked-at');
  const woken: { at: number; request: ModelRequest }[] = [];
  const firstWake = () => present(woken[0], 'wake');
  let calls: ToolCall[] = [];
  const captain = await startModel((request) => {
    if (isWoken(request)) woken.push({ at: Date.now(), request });
    return request.lastRole === 'user' && !isWoken(request) ? { tools: calls } : 'ok';
  });
  sandbox.onDispose(captain.close);
  const service = await rig.serve({
    env: { NODE_OPTIONS: `--import=${new URL('../time-warp.mjs', import.meta.url)}` },
    settings: {
      'captain.baseUrl': captain.url,
      'tasks.maxRunning': TOGETHER + 1,
      'tasks.startSeconds': 300,
      'tasks.agent': 'pi',
      'tasks.agentArgs': { pi: ['--provider', configurePi(sandbox, agentModel), '--model', 'm'] },
    },
  });
  const call = <Name extends CallName>(name: Name, input: Input<Name>) =>
    service.client.call(name, input, { waitMs: 0 });
  const listOwn = async () => (await call('task.list', {})).tasks.filter((task) => task.repo === repo.path);
  const haveCaptain = (...tools: ToolCall[]) => {
    calls = tools;
    return call('ask', { text: 'go' });
  };
  const order = (brief: string) => ({
    name: 'task_add',
    args: {
      brief: `Cart totals are off by a cent when a refund is partial\n${brief}`,
      repo: repo.path,
      check: `echo $EPOCHREALTIME > ${stamp}`,
    },
  });
  const untilWoken = (count: number) =>
    until(
      `${count} wakes`,
      async () =>
        woken.flatMap(({ request }) => wakeIn(request)).length >= count &&
        (await call('usage', {})).wakes_waiting === 0,
      LONG,
    );

  const names = Array.from({ length: TOGETHER }, (_, at) => `bug-${at}`);
  const briefOf = (name: string) =>
    plan(name, { run: `echo x > ${name}`, say: ANSWER, hold: 'all' }, `date +%N > ${name}`);
  await haveCaptain(...names.map((name) => order(briefOf(name))));
  await until('every agent to be about to finish', () => names.every((name) => requestsOf(name).length === 2), LONG);
  await sleep(3000);
  release('all');
  await untilWoken(TOGETHER);
  const turns = woken.length;
  if (!wakeIn(firstWake().request)?.every(({ answer, check, diffstat }) => answer && check && diffstat))
    throw new Error('The summary left out what the captain needs.');
  const tokens = countTokens(firstWake().request);

  const [kept, ...others] = await listOwn();
  if (!kept?.worktree) throw new Error('No task has a worktree.');
  for (const { id } of others) await call('task.cancel', { id });
  const delays = [];
  for (let trial = 0; trial < rig.scale(10); trial++) {
    woken.length = 0;
    await call('task.revise', { id: kept.id, text: 'Once more.' });
    await untilWoken(1);
    delays.push(firstWake().at - Number(readFileSync(stamp, 'utf8')) * 1000);
  }

  // All that could tempt a wake is there: a verified task, a blocked one and a watched agent.
  woken.length = 0;
  await haveCaptain(order(plan('asks', { say: 'Which?\nTASK: QUESTION' })), {
    name: 'watch',
    args: { target: 'agent-1', until: 'exit' },
  });
  await untilWoken(1);
  const before = captain.requests.length + agentModel.requests.length;
  const beganAt = Date.now();
  process.kill(service.pid, 'SIGUSR2');
  await until(
    'a day to pass',
    async () => Date.parse(`${(await call('fleet', { limit: 1 })).as_of}`) > beganAt + 86_400_000,
    LONG,
  );
  const quiet = captain.requests.length + agentModel.requests.length - before;
  woken.length = 0;
  repo.git('-C', kept.worktree, 'commit', '--allow-empty', '-m', 'Move');
  await untilWoken(1);
  for (const { id } of await listOwn()) await call('task.cancel', { id });
  await until('the clean-up', async () => (await listOwn()).every(({ cleanup }) => cleanup), LONG);
  await service.stop();

  return [
    row({
      what: 'Model calls in a simulated quiet day',
      value: quiet,
      unit: 'calls',
      baseline: ['for one change after it', woken.length],
      target: { atMost: 0 },
      note: "the service's clocks and long timers run 1,440 times as fast",
    }),
    row({
      what: `Turns for ${TOGETHER} finishes together`,
      value: turns,
      unit: 'turns',
      baseline: ['at one for each', TOGETHER],
      target: { atMost: 1 },
    }),
    row({
      what: 'System prompt, tools and that wake summary',
      value: tokens.total,
      unit: 'tokens',
      baseline: ['without the summary', tokens.system + tokens.tools],
      target: { under: 3500 },
      note: `by o200k_base: ${tokens.system}, ${tokens.tools} and ${tokens.summary}`,
    }),
    row({
      what: "From a check's end to the captain's model",
      value: Math.max(...delays),
      unit: 'ms',
      baseline: ['the wait for more wakes', 700],
      target: { under: 1500 },
      note: `worst of ${describeSpread(delays)}`,
    }),
  ];
}
