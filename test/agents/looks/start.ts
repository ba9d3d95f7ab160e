import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useOpenCode2 } from '../../../testkit/agents/opencode2.ts';
import { configureAgent } from '../../../testkit/agents/setup.ts';
import { attachClient } from '../../../testkit/herdr/attach.ts';
import { startHerdr } from '../../../testkit/herdr/session.ts';
import { configurePi } from '../../../testkit/pi/setup.ts';
import { until } from '../../../testkit/until.ts';
import { kindNameOf } from './looks.ts';

const SIDEBAR_COLUMNS = 26;

/** Starts a real agent with one look, in a herdr of its own with a client attached. It may not have drawn yet. */
export async function startWithLook(sandbox, agent, model, look) {
  const { terminal = 'dark', columns = 100, settings = {} } = look;
  const session = await startHerdr(sandbox);
  await attachClient(session, { terminal, columns: columns + SIDEBAR_COLUMNS, rows: 32 });
  const cwd = join(sandbox.home, 'shop');
  mkdirSync(cwd);
  const kind = kindNameOf(agent);
  const base =
    kind === 'pi'
      ? { args: ['--provider', configurePi(sandbox, model), '--model', 'm'] }
      : configureAgent(sandbox, kind, { model, cwd, approvals: true, trusted: true });
  const args = [...base.args, ...APPLY_SETTINGS[agent](sandbox, settings), ...(look.args ?? [])];
  const env = { ...base.env, ...look.env };
  const { pane_id } = (await session.call('workspace.create', { cwd, focus: true, env })).root_pane;
  // A pane is resized just after it opens, which can garble what an agent is drawing. A scrollbar may take a column.
  await session.run(
    pane_id,
    `until stty size | grep -qE ' (${columns - 1}|${columns})$'; do sleep 0.1; done; clear; echo sized`,
  );
  await until('the pane to take its size', async () => /^sized$/m.test(await session.read(pane_id)));
  await session.startAgent({ name: kind, kind, pane_id, args, timeout_ms: 120_000 });
  return { session, pane_id, cwd };
}

/** Each puts settings where its agent looks for them, and returns any arguments that it needs. */
const APPLY_SETTINGS = {
  pi({ home }, settings) {
    const file = join(home, '.pi/agent/settings.json');
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...settings }));
    // As an argument, its path would be on the recorded screen.
    copyFileSync(
      join(import.meta.dirname, '../../../testkit/pi/approvals.ts'),
      join(home, '.pi/agent/extensions/approvals.ts'),
    );
    return [];
  },
  claude({ home }, settings) {
    writeFileSync(join(home, '.claude/settings.json'), JSON.stringify(settings));
    return [];
  },
  codex: (_, settings) => Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${JSON.stringify(value)}`]),
  opencode({ home }, settings) {
    writeFileSync(join(home, '.config/opencode/tui.json'), JSON.stringify(settings));
    return [];
  },
  opencode2(sandbox, settings) {
    useOpenCode2(sandbox, settings);
    return ['--standalone'];
  },
};
