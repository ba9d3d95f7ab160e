import * as z from 'zod';
import { terminalOf } from '../census/refs.ts';
import { tokensSchema } from '../census/tokens.ts';
import { ClankieError } from '../core/errors.ts';
import { type Ledger, receiptSchema } from '../core/ledger.ts';
import { limits } from '../core/limits.ts';
import { withDeadline } from '../core/waiting.ts';
import type { Decisions } from '../decisions/decisions.ts';
import type { Prompt } from './prompt.ts';
import type { PromptStore } from './prompt-store.ts';
import { NOTES } from './text.ts';

const OUTCOMES = ['finished', 'blocked', 'exited', 'interrupted', 'provider_error', 'replaced', 'timeout'] as const;

export const promptReceiptSchema = receiptSchema.extend({
  ref: z.string(),
  notes: z.array(z.enum(NOTES)).describe('What was changed in the text, or left unchecked'),
  outcome: z
    .enum(OUTCOMES)
    .nullable()
    .describe("How the prompt's own turn ended. Only a wait gives blocked or timeout"),
  outcome_evidence: z.string().nullable(),
  answer: z.string().nullable(),
  provider_error: z.string().nullable(),
  tokens: tokensSchema,
  decision_id: z.string().nullable().describe('What to answer, when the outcome is blocked'),
});

export type PromptReceipt = z.infer<typeof promptReceiptSchema>;

export type ReceiptDependencies = { ledger: Ledger; prompts: PromptStore; decisions: Decisions };

/** The decision that must be answered before the prompt can continue. Waiting for a busy agent needs none. */
export function findBlocker(decisions: Decisions, { id, delivery_state, reason, identity }: Prompt) {
  if (delivery_state === 'delivered') return decisions.forSubject(terminalOf(identity));
  return reason === 'working' ? undefined : decisions.forSubject(id);
}

export function describePrompt(ledger: Ledger, { id, identity, notes, ending, tokens }: Prompt): PromptReceipt {
  return {
    ...ledger.find(id),
    ref: identity.ref,
    notes,
    outcome: ending?.outcome ?? null,
    outcome_evidence: ending?.evidence ?? null,
    answer: ending?.answer ?? null,
    provider_error: ending?.error ?? null,
    tokens,
    decision_id: null,
  };
}

/** Returns when the receipt has left `queued`, or after a few seconds with the reason. */
export async function awaitDelivery(deps: ReceiptDependencies, id: string, signal: AbortSignal) {
  const isSettled = ({ delivery_state }: Prompt) => delivery_state !== 'queued';
  return describePrompt(deps.ledger, await waitFor(deps, id, limits.tellSeconds, signal, isSettled));
}

/** Returns when the prompt's own turn has ended or is blocked. */
export async function awaitOutcome(deps: ReceiptDependencies, id: string, seconds: number, signal: AbortSignal) {
  const isOver = (each: Prompt) => Boolean(each.ending ?? findBlocker(deps.decisions, each));
  const prompt = await waitFor(deps, id, seconds, signal, isOver);
  const receipt = describePrompt(deps.ledger, prompt);
  if (prompt.ending) return receipt;
  const blocker = findBlocker(deps.decisions, prompt);
  return { ...receipt, outcome: blocker ? 'blocked' : 'timeout', decision_id: blocker?.id ?? null } as const;
}

async function waitFor(
  { prompts, decisions }: ReceiptDependencies,
  id: string,
  seconds: number,
  signal: AbortSignal,
  isDone: (prompt: Prompt) => boolean,
): Promise<Prompt> {
  let prompt = prompts.require(id);
  if (isDone(prompt)) return prompt;
  await withDeadline(seconds * 1000, signal, (scope) =>
    Promise.race([
      decisions.changed.until(scope, () => isDone(prompt)),
      prompts.changed.until(scope, (changed) => {
        if (changed.id === id) prompt = changed;
        return changed.id === id && isDone(prompt);
      }),
    ]),
  );
  if (!signal.aborted || isDone(prompt)) return prompts.require(id);
  const hint = `The prompt is safe. Run \`clankie receipts ${id}\` to see how it stands.`;
  throw new ClankieError('service_lost', 'The wait was cut short.', { hint, receipt_id: id });
}
