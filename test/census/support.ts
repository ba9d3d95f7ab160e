import { expect } from 'vitest';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { times } from '../../testkit/limits.ts';
import { createWorld } from '../../testkit/world.ts';

/** A world whose herdr lists copies of one agent, as many as `grow` last asked for. With no panes, their status is unknown. */
export async function createCrowd(options = {}) {
  const world = await createWorld({ ...options, start: false });
  await world.herdr.addFake({ name: 'one', kind: 'amp' });
  const proxy = await interpose(world.herdr);
  let size = 0;
  proxy.rewrite('agent.list', ({ result }) => {
    const [one] = result.agents;
    const copy = (at) => ({ ...one, name: `a${at}`, pane_id: `w${at + 100}:p1`, terminal_id: `term_${at}` });
    if (size > 0) result.agents = times(size, (at) => ({ ...copy(at), agent_status: 'unknown' }));
  });
  await world.clankie.start();
  async function grow(count) {
    size = count;
    await expect.poll(async () => (await world.clankie.client.call('fleet', { limit: 1 })).counts.unknown).toBe(count);
  }
  return { ...world, proxy, grow };
}
