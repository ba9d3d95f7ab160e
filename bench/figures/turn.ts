import { setTimeout as sleep } from 'node:timers/promises';
import { present } from '../../testkit/present.ts';
import { format, interleave, median, ranked, row, timeAgentList } from '../measure.ts';
import type { Rig, Service } from '../rig.ts';

const WARM_UP_ROUNDS = 5;

/**
 * The census from outside: how much later a message reaches the model through a service with a fleet than through
 * one with no herdr. Both get the same messages, so their histories differ only by the censuses.
 */
export async function turn(rig: Rig) {
  const { model, herdr, agents } = rig;
  const [bound, bare] = [await rig.settledService(), await rig.serve({ hasFleet: false })];
  let reachedAt = 0;
  model.script = () => {
    reachedAt = performance.now();
    return 'ok';
  };
  const timeTurn = (service: Service, conversation: string) => async () => {
    const seat = conversation === 'seated' ? { socket: herdr.socket, pane_id: agents[0].pane_id } : undefined;
    await sleep(Math.random() * 20);
    const start = performance.now();
    await service.client.call('ask', { text: 'who needs me?', conversation, seat });
    const { lastText: text } = present(model.requests.pop(), 'request');
    const hasFleet = service === bound;
    if (text.includes('<census>') !== hasFleet || text.includes('are seated') !== Boolean(hasFleet && seat)) {
      throw new Error(`The ${conversation} turn had the wrong census: ${text}`);
    }
    return reachedAt - start;
  };
  const probes = {
    unseated: timeTurn(bound, 'unseated'),
    unseatedBare: timeTurn(bare, 'unseated'),
    seated: timeTurn(bound, 'seated'),
    seatedBare: timeTurn(bare, 'seated'),
    list: () => timeAgentList(rig),
  };
  await interleave(WARM_UP_ROUNDS, probes);
  const samples = await interleave(rig.scale(60), probes);
  model.script = undefined;
  await bare.stop();

  return (['unseated', 'seated'] as const).map((kind) => {
    const without = samples[`${kind}Bare`];
    const differences = samples[kind].map((time, at) => time - present(without[at], 'paired sample'));
    const [low, high] = boundMedian(differences).map(format);
    return row({
      what: `Census end to end, ${kind}`,
      value: median(differences),
      unit: 'ms',
      baseline: ['`herdr agent list`', median(samples.list)],
      target: { under: 0.1, ofBaseline: true },
      note: `median of ${differences.length} paired differences, 95% sure to be ${low} to ${high}; a turn with no census takes ${format(median(without))}`,
    });
  });
}

/** A 95% confidence interval for the median, from the order of the samples alone. */
function boundMedian(values: number[]) {
  const rank = Math.max(0, Math.floor(values.length / 2 - 0.98 * Math.sqrt(values.length)) - 1);
  return [ranked(values, rank), ranked(values, -1 - rank)];
}
