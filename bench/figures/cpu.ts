import { describeSpread, format, mean, row } from '../measure.ts';
import { measureCpu } from '../proc.ts';
import type { Rig } from '../rig.ts';

type Round = Record<
  'alone' | 'added' | 'addedAtFirst' | 'addedBySubscriptions' | 'own' | 'ownAtFirst' | 'fleetless',
  number
>;

/** CPU on an unchanging fleet. Each round has a window of herdr alone, with subscriptions, and with Clankie. */
export async function cpu(rig: Rig) {
  const { herdr, agents, scale } = rig;
  const bare = await rig.serve({ hasFleet: false });
  const everyPane = agents.map(({ pane_id }) => ({ type: 'pane.agent_status_changed', pane_id }));
  const rounds: Round[] = [];
  for (let round = 0; round < scale(3); round++) {
    await rig.stopService();
    const { alone } = await measureCpu({ alone: herdr.pid }, scale(6000));

    const subscription = await herdr.subscribe(everyPane);
    const { subscribed } = await measureCpu({ subscribed: herdr.pid }, scale(2000));
    subscription.close();

    let starting = { led: Number.NaN, own: Number.NaN };
    const service = await rig.settledService(async ({ pid }) => {
      starting = await measureCpu({ led: herdr.pid, own: pid }, rig.replayMs);
    });
    const { led, own, fleetless } = await measureCpu(
      { led: herdr.pid, own: service.pid, fleetless: bare.pid },
      scale(10_000),
    );
    const [added, addedAtFirst, addedBySubscriptions] = [led - alone, starting.led - alone, subscribed - alone];
    rounds.push({ alone, added, addedAtFirst, addedBySubscriptions, own, ownAtFirst: starting.own, fleetless });
  }
  await bare.stop();

  const all = (name: keyof Round) => rounds.map((round) => round[name]);
  const average = (name: keyof Round) => mean(all(name));
  const atFirst = (name: keyof Round) => `${format(average(name))} in its first ${rig.replayMs / 1000} s`;
  return [
    row({
      what: "Added to herdr's CPU",
      value: average('added'),
      unit: 'points',
      baseline: ['a subscription a pane', average('addedBySubscriptions')],
      target: { atMost: 5 },
      note: `mean of ${describeSpread(all('added'))}; ${atFirst('addedAtFirst')}; herdr alone takes ${format(average('alone'))}% of a core`,
    }),
    row({
      what: "Clankie's own CPU",
      value: average('own'),
      unit: '%',
      baseline: ['a service with no herdr', average('fleetless')],
      target: { under: 1 },
      note: `mean of ${describeSpread(all('own'))}; ${atFirst('ownAtFirst')}`,
    }),
  ];
}
