import { copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { present } from '../../testkit/present.ts';
import { age, countRows } from '../aged-store.ts';
import { format, interleave, median, row, timeProgram } from '../measure.ts';
import type { Rig, Service } from '../rig.ts';

const LISTS = [
  'status',
  'fleet',
  'task list',
  'task list --state failed',
  'receipts',
  'decisions',
  'events',
  'history',
  'conversations',
  'usage --days 30',
  'inbox',
  'alerts',
  'clients',
  'machine list',
  'extension list',
  'menubar',
];

/** One value for the large store, and one for the empty one. */
type Both<Value> = { aged: Value; empty: Value };

/** A month of heavy use against a new home: start-up, a turn and every list, and then retention. */
export async function store(rig: Rig) {
  await rig.stopService();
  const aged = await rig.agedStore();
  const compare = (what: string, samples: Both<number[]>, note?: string) =>
    row({
      what: `${what}, on the large store`,
      value: median(samples.aged),
      unit: 'ms',
      baseline: ['on an empty one', median(samples.empty)],
      target: { atMost: 1.5, ofBaseline: true },
      note,
    });
  const onBoth = <Subject>(
    rounds: number,
    probe: (subject: Subject) => number | Promise<number>,
    both: Both<Subject>,
  ) => interleave(rig.scale(rounds), { aged: () => probe(both.aged), empty: () => probe(both.empty) });

  const startOn = async (store: string | null) => {
    const service = await rig.serve({ store });
    await service.stop();
    return service.startupMs;
  };
  const starts = await onBoth(7, startOn, { aged, empty: null });

  const services = { aged: await rig.serve({ store: aged }), empty: await rig.serve({ store: null }) };
  await sleep(rig.replayMs);
  const lists = [];
  for (const list of LISTS) {
    const run = ({ env }: Service) => timeProgram(process.execPath, [LAUNCHER, ...list.split(' '), '--json'], env);
    const samples = await onBoth(15, run, services);
    lists.push({ list, samples, ratio: median(samples.aged) / median(samples.empty) });
  }
  lists.sort((one, other) => other.ratio - one.ratio);
  await onBoth(5, timeTurn(rig), services);
  const turns = await onBoth(60, timeTurn(rig), services);
  for (const service of Object.values(services)) await service.stop();

  return [
    compare('`serve` to healthy', starts, `the store has ${JSON.stringify(countRows(aged))}`),
    compare('From a message to the model', turns),
    compare(
      'The worst list',
      present(lists[0], 'list').samples,
      lists.map(({ list, ratio }) => `${list} ${format(ratio)}×`).join(', '),
    ),
    ...(await retention(rig, aged)),
  ];
}

const timeTurn =
  ({ model }: Rig) =>
  async (service: Service) => {
    let reachedAt = 0;
    model.script = () => {
      reachedAt = performance.now();
      return 'ok';
    };
    const start = performance.now();
    await service.client.call('ask', { text: 'who needs me?' });
    model.script = undefined;
    model.requests.length = 0;
    return reachedAt - start;
  };

/** A month that has all expired is pruned while calls go on, and then another month is added. */
async function retention(rig: Rig, aged: string) {
  const seed = await rig.seedStore();
  const old = join(rig.sandbox.root, 'expired.db');
  copyFileSync(seed, old);
  age(seed, old, { fromDays: 60, toDays: 31, share: rig.scale(5) / 5 });
  const service = await rig.serve({ store: old });
  const waits = [];
  for (let isPruned = false; !isPruned; await sleep(20)) {
    if (waits.length > 20_000) throw new Error('The expired rows were not pruned.');
    const start = performance.now();
    const { events } = await service.client.call('events.page', {});
    waits.push(performance.now() - start);
    isPruned = events.every(({ at }) => Date.now() - Date.parse(at) < 86_400_000);
  }
  await service.stop();
  age(seed, service.places.store, { share: rig.scale(5) / 5 });
  const megabytes = (path: string) => statSync(path).size / 1e6;
  return [
    row({
      what: 'The store after a second month',
      value: megabytes(service.places.store),
      unit: 'MB',
      baseline: ['after the first', megabytes(aged)],
      target: { atMost: 1.1, ofBaseline: true },
    }),
    row({
      what: 'The longest call while a whole month is pruned',
      value: Math.max(...waits),
      unit: 'ms',
      baseline: ['the median call', median(waits)],
      target: { under: 1000 },
    }),
  ];
}
