import type { PromptHistory } from '../audit/evidence.ts';
import { withMark } from '../audit/model-log.ts';
import type { PlannedPrompt } from '../plan.ts';
import { HANG_MS, retryUntil, sleep } from '../waiting.ts';
import type { World } from '../world/world.ts';
import { call, order } from './owner.ts';

/** `conversation` is this sender's alone, so nothing but a wake can bring its captain the news. */
export type Sender = { target: string; conversation: string };

/** A receipt's id, or nothing if the prompt was refused as `not_delivered` before it had one. */
type Send = (world: World, sender: Sender, mark: string, text: string) => Promise<string | undefined>;

const ROUTES: Record<PlannedPrompt['route'], Send> = {
  socket: async (world, { target }, mark, text) => (await call(world, 'tell', { target, text }, mark)).id,

  cli: ({ clankie }, { target }, mark, input) =>
    retryUntil('clankie tell', async (): Promise<string | undefined> => {
      const { stdout } = await clankie.run(['tell', target, '-', '--key', mark, '--json'], { input });
      return JSON.parse(stdout).id;
    }),

  captain: (world, { target, conversation }, mark, text) =>
    order(world, conversation, { mark, tool: 'tell', args: { target, text } }),

  async link({ connector }, { target }, mark, text) {
    const { id } = await retryUntil('herdr_prompt', async () => {
      const input = { target, text, idempotency_key: mark };
      const reply = await connector.attempt<{ id?: string; delivery_state?: string }>('prompt', input);
      return reply.id || reply.delivery_state === 'not_delivered' ? reply : undefined;
    });
    return id;
  },
};

/** Sends one prompt through Clankie, and waits for its ending. After `not_delivered`, sends the prompt again. */
export async function sendPrompt(world: World, { number, route, body }: PlannedPrompt, sender: Sender) {
  const history: PromptHistory = { name: `c${number}`, tries: [], told: [] };
  const receipts: string[] = [];
  const linesAbout = (id: string) =>
    world.captain.linesAbout(id).flatMap(({ outcome, answer }) => (outcome ? { outcome, answer } : []));
  const isOver = (outcome: string | null) => outcome !== null && !/blocked|timeout|unknown|deadline/.test(outcome);

  async function tryOnce(): Promise<boolean> {
    const attempt = { mark: `${history.name}.${history.tries.length}`, state: 'queued' };
    history.tries.push(attempt);
    const id = await ROUTES[route](world, sender, attempt.mark, withMark(attempt.mark, body));
    if (!id) {
      attempt.state = 'not_delivered';
      return false;
    }
    receipts.push(id);
    const { delivery_state, outcome, answer } = await retryUntil(`the end of ${id}`, async () => {
      const receipt = await world.clankie.client.call('receipt.show', { id, wait: true, timeout: 5 });
      return 'outcome' in receipt && isOver(receipt.outcome) ? receipt : undefined;
    });
    attempt.state = delivery_state;
    if (route !== 'captain') history.told.push({ outcome: outcome ?? '', answer });
    else await retryUntil(`the wake for ${id}`, () => linesAbout(id).some(({ outcome }) => isOver(outcome)), 50);
    return delivery_state !== 'not_delivered';
  }

  try {
    for (const end = Date.now() + HANG_MS; !(await tryOnce()); await sleep(500))
      if (Date.now() > end) throw new Error('It is never delivered');
  } catch (error) {
    history.stuck = String(error);
    console.error(`${history.name} is stuck. ${error}`);
  }
  // An ending can be withdrawn, so the captain may be told more until the very end.
  return (): PromptHistory => (route === 'captain' ? { ...history, told: receipts.flatMap(linesAbout) } : history);
}
