import * as z from 'zod';
import { oneLine } from '../../../core/text.ts';

/** A reason why a commit whose check passed is not yet verified. */
export const concernSchema = z.object({
  kind: z.enum(['secret', 'large_file', 'unfiltered']),
  /** Null for a commit's message. */
  path: z.string().nullable(),
  line: z.int().nullable(),
  /** It never quotes a secret. */
  detail: z.string(),
  /** An acceptance is stored under this key, so it must change only when the flagged content does. */
  key: z.string(),
});

/** Who accepted each concern, and when, by its key. */
export const acceptancesSchema = z.record(z.string(), z.object({ by: z.string(), at: z.number() }));

export type Concern = z.infer<typeof concernSchema>;
export type Acceptances = z.infer<typeof acceptancesSchema>;

/** What a finder returns. `commit` introduced the problem, and if `isRemoved`, the last commit no longer has it. */
export type ConcernFinding = { concern: Concern; commit: string; isRemoved: boolean };

export const listUnaccepted = (concerns: Concern[], accepted: Acceptances): Concern[] =>
  concerns.filter(({ key }) => !accepted[key]);

export function formatConcerns(concerns: Concern[], most = 20): string {
  const lines = concerns.slice(0, most).map(({ path, line, detail }) => {
    const where = path === null ? '' : `${oneLine(path, 150)}${line ? `:${line}` : ''}: `;
    return `- ${where}${detail}`;
  });
  return [...lines, ...(concerns.length > most ? [`and ${concerns.length - most} more`] : [])].join('\n');
}
