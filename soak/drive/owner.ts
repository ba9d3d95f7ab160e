import type { CallName, Input } from '../../src/client/types.ts';
import { HANG_MS, retryUntil, sleep } from '../waiting.ts';
import { type Order, writeOrder } from '../world/captain-script.ts';
import type { World } from '../world/world.ts';

const HUNG_MS = 8000;

/** A call that is made again, with the same key, until it succeeds. */
export const call = <N extends CallName>({ clankie }: World, name: N, input: Input<N>, key?: string) =>
  retryUntil(name, () => clankie.client.call(name, input, { key, waitMs: HANG_MS }));

/** Has the captain do something, and gives the id of what it made. If its turn fails, the owner asks again. */
export function order(world: World, conversation: string, wanted: Order): Promise<string> {
  let asks = 0;
  return retryUntil(
    `the captain to carry out ${wanted.mark}`,
    async () => {
      const key = `${wanted.mark}/${asks++}`;
      const { turn } = await call(world, 'turn.start', { conversation, text: writeOrder(wanted) }, key);
      await retryUntil(
        'its turn to end',
        async () => (await world.clankie.client.call('turn.show', { id: turn.id })).ended_at,
      );
      return world.captain.made.get(wanted.mark);
    },
    1000,
  );
}

/** Gives how many agents hung on the full disk, and had to be ended. */
export async function endHungAgents({ here }: World, signal: AbortSignal): Promise<number> {
  let count = 0;
  while (await sleep(HUNG_MS, true, { signal }).catch(() => false)) count += await here.endHung().catch(() => 0);
  return count;
}

/** Does what Clankie asks of the owner when text is left in an agent's box: clears it. Gives how often that was. */
export async function clearBoxes({ clankie, here, far }: World, signal: AbortSignal): Promise<number> {
  const cleared = new Set<string>();
  for (; !signal.aborted; await sleep(1000)) {
    const { decisions = [] } = (await clankie.client.call('decisions', {}).catch(() => undefined)) ?? {};
    for (const { id, about, ref, question } of decisions) {
      if (about !== 'prompt' || cleared.has(id) || !/pasted|draft/.test(question)) continue;
      const keys = { pane_id: ref.split('/').at(-1), keys: ['ctrl+c'] };
      await (ref.startsWith('ssh/') ? far : here)?.herdr.call('pane.send_keys', keys).then(
        () => cleared.add(id),
        () => {},
      );
    }
  }
  return cleared.size;
}
