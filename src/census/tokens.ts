import * as z from 'zod';
import type { UsageStep } from '../agents/kind.ts';

export const tokensSchema = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
  cost_usd: z.number(),
});

export type Tokens = z.infer<typeof tokensSchema>;

export const NO_TOKENS: Tokens = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  cost_usd: 0,
};

export const usageSchema = tokensSchema.extend({ total_tokens: z.number() });

export type Usage = z.infer<typeof usageSchema>;

export const NO_USAGE: Usage = { ...NO_TOKENS, total_tokens: 0 };

export function addCounts<Counts extends Record<string, number>>(one: Counts, other: Counts): Counts {
  const sums = Object.entries(one).map(([field, count]) => [field, count + (other[field] ?? 0)]);
  return Object.fromEntries(sums);
}

export function addTokens(sum: Tokens, step: UsageStep): Tokens {
  return {
    input_tokens: sum.input_tokens + step.input,
    output_tokens: sum.output_tokens + step.output,
    cache_read_tokens: sum.cache_read_tokens + step.cache_read,
    cache_write_tokens: sum.cache_write_tokens + step.cache_write,
    cost_usd: sum.cost_usd + (step.cost ?? 0),
  };
}

export function withTotal(tokens: Tokens): Usage {
  const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens } = tokens;
  return { ...tokens, total_tokens: input_tokens + output_tokens + cache_read_tokens + cache_write_tokens };
}

/** Tokens stay whole. */
export function scaleUsage(usage: Usage, factor: number): Usage {
  const scaled = Object.entries(usage).map(([field, count]) => [field, Math.round(count * factor)]);
  return { ...Object.fromEntries(scaled), cost_usd: usage.cost_usd * factor };
}
