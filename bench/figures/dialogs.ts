import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from '../../src/herdr/socket.ts';
import { until } from '../../testkit/until.ts';
import { describeSpread, row } from '../measure.ts';
import type { Rig } from '../rig.ts';

const SCREEN = join(import.meta.dirname, 'pi-dialog.ansi');

/**
 * From a dialog appearing to its decision, when neither herdr nor any record announces it. A recorded dialog of pi's
 * is drawn on the terminals of idle agents, all through the sweep's cycle.
 */
export async function dialogs(rig: Rig) {
  const { herdr, agents, sandbox } = rig;
  const service = await rig.settledService();
  const drawing = join(sandbox.root, 'dialog');
  copyFileSync(SCREEN, drawing);
  const chosen = agents.filter((_, at) => at % Math.ceil(agents.length / 20) === 0);
  const draw = ({ pane_id }: { pane_id: string }, what: string) =>
    herdr.call('pane.send_input', { pane_id, text: what, keys: ['enter'] });
  const asking = async () => (await service.client.call('decisions', {})).decisions.map(({ name }) => name);

  const delays = await Promise.all(
    chosen.map(async (agent) => {
      await sleep(Math.random() * 3000);
      await draw(agent, `[show ${drawing}]`);
      const start = performance.now();
      await until(`a decision for ${agent.name}`, async () => (await asking()).some((name) => name === agent.name), {
        intervalMs: 100,
      });
      return performance.now() - start;
    }),
  );
  const { agents: listed } = await herdr.call('agent.list');
  const noticed = listed.filter(({ agent_status }) => agent_status === 'blocked').length;
  const start = performance.now();
  for (const { pane_id } of agents) await request(herdr.socket, 'pane.read', { pane_id, source: 'detection' }, 10);
  const readingAll = performance.now() - start;
  for (const agent of chosen) await draw(agent, 'done');

  const allowed = agents.length <= 20 ? 5000 : agents.length <= 100 ? 30_000 : undefined;
  return [
    row({
      what: 'A dialog that herdr misses is found, worst',
      value: Math.max(...delays),
      unit: 'ms',
      baseline: ['reading every screen, flat out', readingAll],
      target: allowed ? { atMost: allowed } : undefined,
      note: `${describeSpread(delays)}; herdr noticed ${noticed} of them`,
    }),
  ];
}
