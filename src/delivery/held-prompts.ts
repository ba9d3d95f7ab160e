import { explainReason } from '../core/receipt-reasons.ts';
import { clip } from '../core/text.ts';
import type { DecisionHandler, DecisionQuestion, Decisions } from '../decisions/decisions.ts';
import type { Prompt } from './prompt.ts';
import type { PromptSender } from './prompt-sender.ts';

const CHOICES = {
  wait: { id: 'wait', label: 'Keep waiting' },
  cancel: { id: 'cancel', label: 'Cancel the prompt' },
  send: { id: 'send', label: 'Send it anyway' },
  leave: { id: 'leave', label: 'Leave it there' },
};

/** The question for the owner about a stuck prompt, if any. Only the first prompt of a queue gets one. */
export function questionAbout(prompt: Prompt, now: number): DecisionQuestion | undefined {
  const { identity, reason, raiseAt, text } = prompt;
  if (raiseAt === null || now < raiseAt || !reason || reason === 'earlier_prompt' || reason === 'sending')
    return undefined;
  const { ref, name } = identity;
  const common = { about: 'prompt' as const, ref, name, detail: clip(text, 2000), fingerprint: reason };
  if (prompt.sending) {
    const question =
      'A prompt was pasted and not submitted. Submit or clear it in the pane: later prompts wait for that.';
    return { ...common, question, choices: [CHOICES.leave] };
  }
  const choices = [CHOICES.wait, CHOICES.cancel, ...(reason === 'screen_unrecognised' ? [CHOICES.send] : [])];
  return { ...common, question: `A prompt is still waiting: ${explainReason(reason)}.`, choices };
}

export const heldPromptHandler = (sender: PromptSender, decisions: Decisions): DecisionHandler => ({
  async perform(decision, choice, caller) {
    decisions.close(decision, { label: choice.label, by: caller.id });
    if (choice.id === CHOICES.cancel.id) return sender.cancel(decision.subject);
    const isBlind = choice.id === CHOICES.send.id;
    sender.amend(decision.subject, (prompt) => ({ ...prompt, raiseAt: null, isBlind: prompt.isBlind || isBlind }));
  },
});
