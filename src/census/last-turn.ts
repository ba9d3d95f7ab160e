import * as z from 'zod';
import type { EndedStep, RecordStep } from '../agents/kind.ts';
import { EVIDENCE } from './fleet.ts';
import { addTokens, NO_TOKENS, type Tokens } from './tokens.ts';

/** An agent's latest turn, by its own records. With no `ending`, or a provisional one, it may still be going. */
export type LastTurn = { ending: EndedStep | null; tokens: Tokens };

export const turnEndingSchema = z.object({
  outcome: z.enum(['finished', 'exited', 'interrupted', 'provider_error', 'replaced']),
  evidence: z.enum([...EVIDENCE, 'process']).nullable(),
  answer: z.string().nullable(),
  error: z.string().nullable(),
  isRateLimit: z.literal(true).optional(),
});

export type TurnEnding = z.infer<typeof turnEndingSchema>;

export function endingFrom({ outcome, answer, error }: EndedStep): TurnEnding {
  const ending = { evidence: 'records' as const, answer, error };
  if (outcome === 'rate_limit') return { ...ending, outcome: 'provider_error', isRateLimit: true };
  return { ...ending, outcome };
}

export function inferredEnding(outcome: TurnEnding['outcome'], evidence: TurnEnding['evidence']): TurnEnding {
  return { outcome, evidence, answer: null, error: null };
}

export function followTurn(turn: LastTurn | undefined, step: RecordStep): LastTurn | undefined {
  const tokens = turn?.tokens ?? NO_TOKENS;
  switch (step.type) {
    case 'prompt':
      // A prompt in the middle of a turn steers it.
      return { ending: null, tokens: turn?.ending ? NO_TOKENS : tokens };
    case 'progress':
      // After a final ending this is a new turn that the agent began itself, so the count restarts.
      return { ending: null, tokens: turn?.ending && !turn.ending.provisional ? NO_TOKENS : tokens };
    case 'ended':
      return { ending: step, tokens };
    case 'usage':
      return turn && { ...turn, tokens: addTokens(tokens, step) };
    default:
      return turn;
  }
}
