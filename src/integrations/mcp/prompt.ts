import type { Agent } from '../../census/fleet.ts';
import { parseRef } from '../../census/refs.ts';
import { explainReason } from '../../core/receipt-reasons.ts';
import type { PromptReceipt } from '../../delivery/receipts.ts';
import type { ToolInput } from './inputs.ts';
import { runOperation, type ToolContext } from './tool.ts';

const POLL_SECONDS = 0.2;

const ADVICE = {
  queued: 'It will be sent by itself, so do not send it again.',
  not_delivered: 'It is safe to send again, with a new key.',
  delivery_unknown: 'It may have arrived. Look at the agent before you send it again.',
};

/** `herdr_prompt`: `tell`, with the fields that clients of herdr-mcp expect beside its receipt. */
export async function promptAgent(context: ToolContext, input: ToolInput<'prompt'>): Promise<object> {
  const { census } = context;
  const fleetBefore = census.current().agents;
  const { replayed: _, ...receipt } = await tell(context, input);
  const machine = census.findMachine(parseRef(receipt.ref)?.machine);
  if (!machine?.problem) await machine?.poll();
  const { agents } = census.current();
  const [before, after] = [fleetBefore, agents].map((each) => stateIn(each, receipt.ref));
  const { delivery_state, reason } = receipt;
  return {
    submitted: delivery_state === 'delivery_unknown' ? null : delivery_state === 'delivered',
    status: after?.status ?? 'unknown',
    resolved_pane: receipt.ref.slice(receipt.ref.lastIndexOf('/') + 1),
    before,
    after,
    state_observation: {
      changed: before?.status !== after?.status || before?.since !== after?.since,
      fresh: machine !== undefined && !machine.problem,
    },
    ...receipt,
    ...(delivery_state !== 'delivered' && { note: `${explainReason(reason)}. ${ADVICE[delivery_state]}` }),
  };
}

/** A wait ends with the prompt's turn, or at a dialog. `until` can only end it sooner. */
async function tell(context: ToolContext, { target, text, wait }: ToolInput<'prompt'>) {
  // The key is the same each time, so only the first of these sends anything.
  const send = (more = {}) =>
    runOperation<PromptReceipt & { replayed: boolean }>(context, 'tell', { target, text, ...more });
  if (!wait) return send();
  const sooner: string[] = wait.until?.filter((status) => status === 'working' || status === 'unknown') ?? [];
  if (sooner.length === 0) return send({ wait: true, timeout: wait.timeout_ms / 1000 });
  const deadline = performance.now() + wait.timeout_ms;
  for (;;) {
    const receipt = await send({ wait: true, timeout: POLL_SECONDS });
    if (receipt.outcome !== 'timeout') return receipt;
    const status = stateIn(context.census.current().agents, receipt.ref)?.status;
    if (receipt.delivery_state === 'delivered' && sooner.some((each) => each === status))
      return { ...receipt, outcome: null };
    if (performance.now() >= deadline) return receipt;
  }
}

function stateIn(agents: Agent[], ref: string) {
  const agent = agents.find((each) => each.ref === ref);
  return agent ? { status: agent.status, since: agent.since } : null;
}
