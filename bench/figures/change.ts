import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from '../../src/herdr/socket.ts';
import { until } from '../../testkit/until.ts';
import { median, row, worst } from '../measure.ts';
import type { Rig } from '../rig.ts';

const AT_ONCE = 6;
const POLL = { intervalMs: 5, timeoutMs: 20_000 };

/**
 * From a change on an agent's screen to its line from `clankie fleet --watch`, at random moments. The clock starts
 * just before the agent is told to redraw, so herdr's own time to notice is included.
 */
export async function change(rig: Rig) {
  const { herdr } = rig;
  const service = await rig.settledService();
  const agents = rig.agents.slice(0, AT_ONCE);
  const { subprocess, output } = service.follow(['fleet', '--watch', '--json'], { timeout: 0 });
  const shown = new Map<string, string>();
  createInterface({ input: subprocess.stdout }).on('line', (line) => {
    for (const { pane_id, status } of JSON.parse(line).agents) shown.set(pane_id, status);
  });
  const { events, close } = await herdr.subscribe(
    agents.map(({ pane_id }) => ({ type: 'pane.agent_status_changed', pane_id })),
  );
  const announced = (pane: string) => events.findLast(({ data }) => data?.pane_id === pane)?.data?.agent_status;
  await until('the first fleet', output);

  const delays = { clankie: [] as number[], herdr: [] as number[] };
  const timeChange = (pane: string, isWorking: boolean, changedAt: number) =>
    Promise.all(
      (['clankie', 'herdr'] as const).map(async (who) => {
        const statusOf = () => (who === 'clankie' ? shown.get(pane) : announced(pane));
        await until(`${who} to show a change in ${pane}`, () => (statusOf() === 'working') === isWorking, POLL);
        delays[who].push(performance.now() - changedAt);
      }),
    );
  async function workAndFinish({ pane_id }: { pane_id: string }) {
    for (let trial = 0; trial < rig.scale(5); trial++) {
      await sleep(Math.random() * 800);
      const workMs = 1800 + Math.round(Math.random() * 800);
      const input = { pane_id, text: `[work ${workMs / 1000}]`, keys: ['enter'] };
      const start = performance.now();
      // Clankie's way of calling, which avoids herdr's 100 ms read sleep.
      await request(herdr.socket, 'pane.send_input', input, 10);
      await timeChange(pane_id, true, start);
      await timeChange(pane_id, false, start + workMs);
    }
  }
  await Promise.all(agents.map(workAndFinish));
  close();
  subprocess.kill();

  return Object.entries({ median, worst }).map(([name, summarise]) =>
    row({
      what: `A change shows, ${name} of ${delays.clankie.length}`,
      value: summarise(delays.clankie),
      unit: 'ms',
      baseline: ["herdr's own status event", summarise(delays.herdr)],
      target: { atMost: 1500 },
    }),
  );
}
