import { appendFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addAgent, attachOnce } from '../../testkit/agents/add-agent.ts';
import { startAgentModel } from '../../testkit/agents/model.ts';
import { useOpenCode2, whyNoOpenCode2 } from '../../testkit/agents/opencode2.ts';
import { configureAgent, whyUnavailable } from '../../testkit/agents/setup.ts';
import { quote } from '../../testkit/quote.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';
import { createTaskWorld } from '../work/support.ts';

async function start(script = () => undefined) {
  const { sandbox, herdr, clankie } = await createWorld();
  const model = await startAgentModel((request) => script(request) ?? `Heard ${request.lastUserText.trim()}`);
  sandbox.onDispose(model.close);
  const cwd = join(sandbox.home, 'shop');
  mkdirSync(cwd);
  return {
    sandbox,
    herdr,
    clankie,
    add: (kind, name, options) => addAgent(herdr, { kind, name, model, cwd, integration: false, ...options }),
    shows: (pane, sign) => until(sign, async () => (await herdr.read(pane)).includes(sign)),
    press: ({ pane_id }, ...keys) => herdr.call('pane.send_keys', { pane_id, keys }),
    async tell(name, text) {
      const receipt = await clankie.json(['tell', name, text, '--wait']);
      expect(receipt).toMatchObject({ evidence: 'records', outcome: 'finished', answer: `Heard ${text}` });
    },
  };
}

test('real Codex is followed through a rewind, and a resume after it', async ({ skip }) => {
  skip(Boolean(whyUnavailable('codex')), whyUnavailable('codex'));
  const { sandbox, herdr, add, tell, press, shows } = await start();
  const pane = await add('codex', 'one', { integration: true });
  await tell('one', 'first');
  await tell('one', 'second');
  await until(
    'the list of prompts',
    async () => {
      if ((await herdr.read(pane)).includes('Browsing transcript')) return true;
      await press(pane, 'esc');
    },
    { intervalMs: 1500 },
  );
  await press(pane, 'enter');
  await shows(pane, 'Conversation reverted');
  // The rewind puts its prompt back in the box.
  await press(pane, 'ctrl+c');
  await tell('one', 'third');

  const files = readdirSync(join(sandbox.home, '.codex/sessions'), { recursive: true }).join('\n');
  const [, thread] = /([\da-f-]{36})_[\da-f-]{36}\.jsonl/.exec(files);
  await herdr.call('pane.close', { pane_id: pane.pane_id });
  await add('codex', 'two', { args: ['resume', thread] });
  await tell('two', 'fourth');
});

test('real OpenCode 2 is read in the store that version 1 wrote, through its background service', async ({ skip }) => {
  skip(Boolean(whyNoOpenCode2), whyNoOpenCode2);
  const { sandbox, herdr, add, tell } = await start();
  const close = ({ pane_id }) => herdr.call('pane.close', { pane_id });
  const old = await add('opencode', 'old');
  await tell('old', 'before the upgrade');
  await close(old);

  useOpenCode2(sandbox);
  const resumed = await add('opencode', 'resumed', { args: ['--continue'] });
  await tell('resumed', 'after the upgrade');
  expect(await herdr.read(resumed)).toContain('Heard before the upgrade');
  await add('opencode', 'fresh');
  await tell('fresh', 'in a new session');
  await tell('resumed', 'beside it');
}, 300_000);

test('real OpenCode 2 takes a task through an approval and a crash to its landing', async ({ skip }) => {
  skip(Boolean(whyNoOpenCode2), whyNoOpenCode2);
  const world = await createTaskWorld({
    settings({ sandbox, agentModel: model }) {
      useOpenCode2(sandbox);
      const { env } = configureAgent(sandbox, 'opencode', { model, approvals: true });
      const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}\n`);
      for (const file of ['.bashrc', '.bash_profile']) appendFileSync(join(sandbox.home, file), exports.join(''));
      return {};
    },
  });
  const { clankie, herdr, plan, add, wait } = world;
  await attachOnce(herdr);
  const id = await add(plan('work', { hold: 'crash' }, 'touch a'), { agent: 'opencode', check: 'test -e a' });
  await world.untilAsked('work');
  await world.untilRecorded(id);
  await world.crash(id);
  expect(await wait(id)).toMatchObject({ state: 'failed', reason: 'exited' });
  world.release('crash');

  await clankie.json(['task', 'resume', id]);
  const { decision_id } = await world.until(id, { state: 'blocked', reason: 'dialog' });
  await clankie.json(['answer', decision_id, '1']);
  await world.until(id, { state: 'verified' });
  expect(world.requestsOf('work').at(-1).userTexts.join()).toMatch(/Plan work\..*was cut off/s);
  expect(await clankie.json(['task', 'land', id])).toMatchObject({ state: 'landed' });
}, 300_000);
