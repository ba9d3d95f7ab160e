import { explainReason } from '../core/receipt-reasons.ts';
import { clip } from '../core/text.ts';
import type { DecisionQuestion } from '../decisions/decisions.ts';
import type { Prompt } from './prompt.ts';
import type { PromptQueues } from './prompt-queues.ts';

const CHOICES = {
  wait: { id: 'wait', label: 'Keep waiting' },
  cancel: { id: 'cancel', label: 'Cancel the prompt' },
  send: { id: 'send', label: 'Send it anyway' },
  leave: { id: 'leave', label: 'Leave it there' },
};

/** What to ask the owner about a prompt that is stuck, if anything. Of a queue, only the first is raised. */
export function questionAbout(prompt: Prompt, now: number): DecisionQuestion | undefined {
  const { pin, reason, raiseAt, text } = prompt;
  if (raiseAt === null || now < raiseAt || !reason || reason === 'earlier_prompt' || reason === 'sending')
    return undefined;
  const common = {
    about: 'prompt' as const,
    ref: pin.ref,
    name: pin.name,
    detail: clip(text, 2000),
    fingerprint: reason,
  };
  if (prompt.sending) {
    const question =
      'A prompt was pasted and not submitted. Submit or clear it in the pane: later prompts wait for that.';
    return { ...common, question, choices: [CHOICES.leave] };
  }
  const choices = [CHOICES.wait, CHOICES.cancel, ...(reason === 'screen_unrecognised' ? [CHOICES.send] : [])];
  return { ...common, question: `A prompt is still waiting: ${explainReason(reason)}.`, choices };
}

export function actOnAnswer(gate: PromptQueues, promptId: string, choice: string): void {
  if (choice === CHOICES.cancel.id) gate.cancel(promptId);
  else
    gate.amend(promptId, (prompt) => ({
      ...prompt,
      raiseAt: null,
      isBlind: prompt.isBlind || choice === CHOICES.send.id,
    }));
}
