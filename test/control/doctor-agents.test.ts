import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kinds } from '../../src/agents/kinds.ts';
import { whyUnavailable } from '../../testkit/agents/setup.ts';
import { attachClient } from '../../testkit/herdr/attach.ts';
import { createTaskWorld, installAgent } from '../work/support.ts';

async function tryAgents({ clankie }) {
  const { exitCode, stdout } = await clankie.run(['doctor', '--agents', '--json'], { timeout: 400_000 });
  const screens = JSON.parse(stdout).checks.filter(({ name }) => name === 'screen');
  return { exitCode, ...Object.fromEntries(screens.map(({ kind, ...finding }) => [kind, finding])) };
}

test('doctor --agents says which agents can be read, calls no model, and leaves no pane', async () => {
  const world = await createTaskWorld({ start: false });
  await attachClient(world.herdr);
  const panes = await world.panes();
  expect(await tryAgents(world)).toMatchObject({ exitCode: 0, pi: { level: 'ok' } });

  const redesign = ['-e', join(import.meta.dirname, '../../testkit/pi/redesign.ts')];
  await world.clankie.json(['config', 'set', 'tasks.agentArgs', JSON.stringify({ pi: redesign })]);
  const broken = '#!/bin/sh\n[ "$1" = --version ] && echo 2.1.0 || echo Cannot find a module\n';
  writeFileSync(join(world.sandbox.bin, 'claude'), broken, { mode: 0o755 });
  expect(await tryAgents(world)).toMatchObject({
    exitCode: 1,
    pi: { level: 'warn', message: "Clankie does not recognise pi's screen, but finds a box on it." },
    claude: {
      level: 'fail',
      message: expect.stringMatching(/^claude exited before it was ready.*Cannot find a module/s),
    },
  });
  expect([world.agentModel.requests, world.agentModel.sideRequests, world.model.requests]).toEqual([[], [], []]);
  expect((await world.panes()).map(({ pane_id }) => pane_id)).toEqual(panes.map(({ pane_id }) => pane_id));
});

test('doctor --agents reads each real agent, past its question of trust', { timeout: 500_000 }, async ({ skip }) => {
  const names = kinds.map(({ name }) => name).filter((name) => !whyUnavailable(name));
  skip(names.length === 1, whyUnavailable('claude'));
  const world = await createTaskWorld({
    settings: (world) => ({
      'tasks.agentArgs': Object.fromEntries(names.map((name) => [name, installAgent(world, name)])),
    }),
  });
  await attachClient(world.herdr);
  const found = await tryAgents(world);
  expect(found, JSON.stringify(found)).toMatchObject(Object.fromEntries(names.map((name) => [name, { level: 'ok' }])));
  expect([world.agentModel.requests, world.agentModel.sideRequests]).toEqual([[], []]);
});
