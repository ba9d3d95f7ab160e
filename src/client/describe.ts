import { explainReason } from '../core/receipt-reasons.ts';
import { describeDuration, oneLine } from '../core/text.ts';
import type { Message, Output, PromptReceipt } from './types.ts';

/** A tool call in one line: its name and its main argument. */
export function describeToolCall({ name, input }: NonNullable<Message['tool']>): string {
  // The input cannot be parsed, since a long one is stored truncated.
  const title = /"brief":("(?:\\["\\t]|[^"\\])*)/.exec(input)?.[1];
  if (title) return oneLine(`${name} ${JSON.parse(`${title}"`)}`, 120);
  const main = /"(?:command|target|path)":("(?:\\.|[^"\\])*")/.exec(input)?.[1];
  return oneLine(`${name} ${main ? JSON.parse(main) : input.replace(/^\{\}$/, '')}`, 120);
}

const EVIDENCE: Record<string, string> = {
  records: "it is in the agent's own records",
  screen: 'the screen shows that it was taken',
  herdr_status: "herdr saw the agent's status change, which is weak evidence",
};

const NOTES: Record<PromptReceipt['notes'][number], string> = {
  controls_escaped: 'Control characters were made visible.',
  prefix_added: 'A prefix keeps it from running as a command.',
  space_added: 'A space was added at the end.',
  box_not_checked: 'The box could not be checked for a draft.',
  records_unreadable: "The agent's records cannot be read, so its screen is the evidence.",
};

const OUTCOMES: Record<NonNullable<PromptReceipt['outcome']>, string> = {
  finished: 'Its turn has finished.',
  blocked: 'Its turn is waiting at a dialog.',
  exited: 'The agent exited before its turn had ended.',
  interrupted: 'Its turn was interrupted.',
  provider_error: "The agent's model provider failed.",
  replaced: 'Another agent or conversation took its place before its turn had ended.',
  timeout: 'Its turn has not ended yet.',
};

/** Safe to print. */
export function describeReceipt(receipt: PromptReceipt): string {
  const { delivery_state, ref, evidence, notes, outcome, provider_error } = receipt;
  const why = explainReason(receipt.reason);
  const state = {
    delivered: evidence ? `Delivered to ${ref}: ${EVIDENCE[evidence] ?? evidence}.` : `Delivered to ${ref}.`,
    queued: `Queued for ${ref}: ${why}.`,
    not_delivered: `Not delivered to ${ref}: ${why}. It is safe to send again.`,
    delivery_unknown: `It may or may not have reached ${ref}: ${why}. Look before you send it again.`,
  }[delivery_state];
  const ending = outcome && delivery_state === 'delivered' ? [OUTCOMES[outcome], provider_error ?? ''] : [];
  return oneLine([state, ...notes.map((note) => NOTES[note]), ...ending].join(' '), 1200);
}

export function describeInterrupt({ ref, interrupted, reason }: Output<'interrupt'>): string {
  const why = reason === 'dialog' ? 'is at a dialog, which needs an answer' : 'is not working';
  return oneLine(interrupted ? `Interrupted ${ref}.` : `${ref} ${why}. No key was sent.`);
}

export function describeAge(since: string | number): string {
  const seconds = (Date.now() - new Date(since).getTime()) / 1000;
  return seconds < 60 ? 'just now' : `${describeDuration(seconds)} ago`;
}
