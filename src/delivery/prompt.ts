import * as z from 'zod';
import { endedStepSchema, type RecordSource, recordSourceSchema } from '../agents/kind.ts';
import { agentIdentitySchema } from '../census/identity.ts';
import { type TurnEnding, turnEndingSchema } from '../census/last-turn.ts';
import { NO_TOKENS, tokensSchema } from '../census/tokens.ts';
import { receiptSchema } from '../core/ledger.ts';
import { NOTES } from './text.ts';

const sendAttemptSchema = z.object({
  at: z.number(),
  /** Set just before the text is sent. A crash before then has typed nothing. */
  hasBegun: z.boolean(),
  /** herdr's counter of status changes, at `at`. */
  sequence: z.number(),
  wasBusy: z.boolean(),
  entersLeft: z.number(),
  enteredAt: z.number().nullable(),
  /** herdr confirmed the Enter. Otherwise a box that empties may have been cleared by the owner. */
  isEnterSure: z.boolean(),
  /** When the text was seen to have left the box. */
  leftAt: z.number().nullable(),
  sawWork: z.boolean(),
  /** The agent recorded something before any Enter, so the owner may have submitted the text. */
  sawRecords: z.literal(true).optional(),
  /** A later prompt was typed, or this one was dropped, so what the agent does now is no evidence for it. */
  isSuperseded: z.boolean(),
  /** Since when the agent has looked idle. Used while there is no record. */
  quietAt: z.number().nullable(),
});

/** One prompt's state. Times are milliseconds since the epoch. */
export const promptSchema = receiptSchema
  .pick({ id: true, delivery_state: true, reason: true, evidence: true })
  .extend({
    identity: agentIdentitySchema,
    text: z.string(),
    notes: z.array(z.enum(NOTES)),
    isNow: z.boolean(),
    isCommand: z.boolean(),
    /** The owner allows typing at an unrecognised screen. */
    isBlind: z.boolean(),
    /**
     * Stored before the step is taken, so `pasted` means "may have been pasted". It goes back only when the step
     * certainly was not taken. `taken`: the agent has recorded the prompt, and its turn is being followed.
     */
    phase: z.enum(['queued', 'pasted', 'entered', 'taken', 'closed']),
    queuedAt: z.number(),
    /** When to ask the owner, if the prompt is still held. */
    raiseAt: z.number().nullable(),
    sending: sendAttemptSchema.nullable(),
    /** How far each candidate source has been read, starting from its end just before the paste. */
    cursors: z.array(z.object({ source: recordSourceSchema, cursor: z.string() })),
    /** The record that proved delivery. No other prompt may claim it. */
    record: z.string().nullable(),
    provisionalEnding: endedStepSchema.nullable(),
    lastRecordAt: z.number(),
    tokens: tokensSchema.catch(NO_TOKENS),
    /** Final once the phase is `closed`. Until then it is inferred, and can be withdrawn. */
    ending: turnEndingSchema.extend({ at: z.number() }).nullable(),
  });

export type Prompt = z.infer<typeof promptSchema>;
export type SendAttempt = z.infer<typeof sendAttemptSchema>;
export type PromptRequest = Pick<Prompt, 'id' | 'identity' | 'text' | 'notes' | 'isNow' | 'isCommand' | 'isBlind'>;

export const newPrompt = (request: PromptRequest & Pick<Prompt, 'queuedAt' | 'raiseAt'>): Prompt => ({
  ...request,
  phase: 'queued',
  delivery_state: 'queued',
  reason: 'sending',
  evidence: null,
  sending: null,
  cursors: [],
  record: null,
  provisionalEnding: null,
  lastRecordAt: 0,
  tokens: NO_TOKENS,
  ending: null,
});

/** The prompt may have been typed, and no record has matched it. */
export const isUnmatched = ({ phase }: Prompt): boolean => phase === 'pasted' || phase === 'entered';

export const isInFlight = (prompt: Prompt): boolean => isUnmatched(prompt) && prompt.delivery_state === 'queued';

/** The conversation in which the agent recorded the prompt. */
export function sourceOf({ record }: Prompt): RecordSource | undefined {
  const [conversation, path] = record?.split('\n') ?? [];
  return conversation && path ? { conversation, path } : undefined;
}

export function markDelivered(prompt: Prompt, evidence: Prompt['evidence']): Prompt {
  return { ...prompt, delivery_state: 'delivered', evidence, reason: null, raiseAt: null };
}

export const closePrompt = (prompt: Prompt, ending: TurnEnding, at: number): Prompt => ({
  ...prompt,
  phase: 'closed',
  cursors: [],
  provisionalEnding: null,
  raiseAt: null,
  ending: { ...ending, at },
});
