import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createTurnCensus } from '../../src/captain/turn-census.ts';
import { Census } from '../../src/census/census.ts';
import { localSource } from '../../src/census/source.ts';
import { writeUpdate } from '../../src/census/updates.ts';
import { Journal } from '../../src/core/journal.ts';
import { Store } from '../../src/core/store.ts';
import { Herdr } from '../../src/herdr/client.ts';
import { describeSpread, format, interleave, mean, median, row, timeAgentList } from '../measure.ts';
import type { Rig } from '../rig.ts';

/** The time that a turn waits for its census text: the service's own classes, in this process, on the live herdr. */
export async function census(rig: Rig) {
  await rig.stopService();
  const { sandbox, agents } = rig;
  const { name: session, socket } = rig.herdr;
  const store = new Store(join(sandbox.root, 'census.db'));
  const herdr = new Herdr(socket);
  const log = { info() {}, warn: console.error, error: console.error };
  const live = new Census(localSource(session, herdr, store, new Journal(store)), log);
  const briefing = createTurnCensus(live, sandbox.home);
  const stopping = new AbortController();
  await live.local.poll();
  const looking = live.keepFresh(stopping.signal);
  await sleep(rig.replayMs);

  const timeTurn = async () => {
    // Some turns then begin while a look is keeping herdr busy.
    await sleep(Math.random() * 60);
    const start = performance.now();
    const text = writeUpdate((await briefing.censusFor('turn'))(), new Map())?.text;
    const elapsed = performance.now() - start;
    if (!text?.includes(`${agents.length} agent`)) throw new Error(`The census is wrong: ${text}`);
    return elapsed;
  };
  const samples = await interleave(rig.scale(60), {
    turn: timeTurn,
    list: () => timeAgentList(rig),
  });
  stopping.abort();
  await looking;
  store.close();

  return [
    row({
      what: 'Census for a turn',
      value: median(samples.turn),
      unit: 'ms',
      baseline: ['`herdr agent list`', median(samples.list)],
      target: { under: 0.1, ofBaseline: true },
      note: `median of ${describeSpread(samples.turn)}, mean ${format(mean(samples.turn))}; baseline ${describeSpread(samples.list)}`,
    }),
  ];
}
