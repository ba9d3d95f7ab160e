import { readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { Output } from '../../src/client/types.ts';
import { startModel } from '../../testkit/model.ts';
import { present } from '../../testkit/present.ts';
import { until } from '../../testkit/until.ts';
import { describeSpread, format, interleave, median, row, worst } from '../measure.ts';
import type { Rig } from '../rig.ts';

const POLL = { intervalMs: 2, timeoutMs: 30_000 };

/** Delivery, finish and crash, with a real pi among the idle fleet. Times of records are pi's own. */
export async function delivery(rig: Rig) {
  const { herdr, sandbox } = rig;
  const service = await rig.settledService();
  const model = await startModel(() => ({ text: 'ok', holdUntil: sleep(1200 + Math.random() * 800) }));
  sandbox.onDispose(model.close);
  const pane = await herdr.addPi({ name: 'real', model });
  const path = present(pane.agent_session, 'session of pi').value;
  const recordsOf = (role: string) =>
    (statSync(path, { throwIfNoEntry: false }) ? readFileSync(path, 'utf8') : '')
      .split('\n')
      .filter((line) => line.includes(`"role":"${role}"`));
  const timeOfLast = (role: string) => Date.parse(JSON.parse(present(recordsOf(role).at(-1), 'record')).timestamp);
  const rest = async () => {
    await until('pi to answer', () => recordsOf('assistant').length === recordsOf('user').length);
    await herdr.untilStatus(pane, 'idle', 'done');
    await sleep(1000);
  };

  const confirmed = await interleave(rig.scale(10), {
    async clankie() {
      const start = Date.now();
      const { evidence } = await service.json<Output<'tell'>>(['tell', 'real', 'hello']);
      const elapsed = Date.now() - start;
      if (evidence !== 'records') throw new Error(`The evidence was ${evidence}.`);
      return rest().then(() => elapsed);
    },
    async bare() {
      const [start, before] = [Date.now(), recordsOf('user').length];
      await execa(sandbox.herdr.path, [`--session=${herdr.name}`, 'agent', 'prompt', 'real', 'hello'], {
        env: sandbox.env,
        extendEnv: false,
      });
      await until("pi's record", () => recordsOf('user').length > before, POLL);
      const elapsed = timeOfLast('user') - start;
      return rest().then(() => elapsed);
    },
  });

  // The baseline is herdr's screen detection, of an agent that it can read: pi's own spinner is one that it cannot.
  const [fake] = rig.agents;
  const { events, close } = await herdr.subscribe([{ type: 'pane.agent_status_changed', pane_id: fake.pane_id }]);
  const finished = await interleave(rig.scale(10), {
    async clankie() {
      const { outcome } = await service.client.call('tell', { target: 'real', text: 'hello', wait: true });
      const elapsed = Date.now() - timeOfLast('assistant');
      if (outcome !== 'finished') throw new Error(`The outcome was ${outcome}.`);
      return rest().then(() => elapsed);
    },
    async herdr() {
      await herdr.call('pane.send_input', { pane_id: fake.pane_id, text: '[work 1.5]', keys: ['enter'] });
      const start = Date.now() + 1500;
      const isWorking = () => events.at(-1)?.data?.agent_status === 'working';
      await until('herdr to see work', isWorking, POLL);
      await until('herdr to see the finish', () => !isWorking(), POLL);
      return Date.now() - start;
    },
  });
  close();

  const crashes = { clankie: [] as number[], herdr: [] as number[] };
  model.script = () => ({ text: 'ok', holdUntil: new Promise(() => {}) });
  for (let trial = 0, victim = pane; trial < rig.scale(5); trial++) {
    if (trial > 0) victim = await herdr.addPi({ name: 'real', model });
    const { pane_id } = victim;
    const { id } = await service.client.call('tell', { target: 'real', text: 'hello' });
    const { process_info } = await herdr.call('pane.process_info', { pane_id });
    await sleep(1000 + Math.random() * 800);
    const start = Date.now();
    process.kill(process_info.foreground_process_group_id, 'SIGKILL');
    await Promise.all([
      service.client.call('receipt.show', { id, wait: true }).then((receipt) => {
        const outcome = 'outcome' in receipt ? receipt.outcome : undefined;
        if (outcome !== 'exited') throw new Error(`The outcome was ${outcome}.`);
        crashes.clankie.push(Date.now() - start);
      }),
      until('herdr to drop the agent', async () => !(await herdr.pane(pane_id)).agent, { intervalMs: 20 }).then(() =>
        crashes.herdr.push(Date.now() - start),
      ),
    ]);
    await herdr.call('pane.close', { pane_id });
  }

  return [
    row({
      what: '`clankie tell` confirms a delivery',
      value: median(confirmed.clankie),
      unit: 'ms',
      baseline: ['`herdr agent prompt` reaches the record', median(confirmed.bare)],
      target: { atMost: 1.5, ofBaseline: true },
      note: `median of ${describeSpread(confirmed.clankie)}; baseline ${describeSpread(confirmed.bare)}`,
    }),
    row({
      what: 'A finish is known, worst',
      value: worst(finished.clankie),
      unit: 'ms',
      baseline: ["herdr's screen detection", worst(finished.herdr)],
      target: { atMost: 250 },
      note: `median ${format(median(finished.clankie))} of ${describeSpread(finished.clankie)}; baseline's median ${format(median(finished.herdr))}`,
    }),
    row({
      what: 'A crash is known, worst',
      value: worst(crashes.clankie),
      unit: 'ms',
      baseline: ['herdr drops the agent, with no cause', worst(crashes.herdr)],
      target: { atMost: 1500 },
      note: describeSpread(crashes.clankie),
    }),
  ];
}
