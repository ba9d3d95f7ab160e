import type * as z from 'zod';
import { ClankieError } from './errors.ts';

export function parseInput<T>(schema: z.ZodType<T>, input: unknown, errorCode?: 'invalid_params'): T {
  const parsed = schema.safeParse(input, { error: reword });
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.flatMap(closestIssues);
  const problems = issues.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  const code = issues.some((issue) => issue.code === 'too_big') ? 'limit_exceeded' : 'invalid_input';
  throw new ClankieError(errorCode ?? code, `${problems.slice(0, 5).join('; ')}.`);
}

function reword(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `it must be one of ${issue.values.join(', ')}`;
  return issue.input === undefined ? 'it is missing' : undefined;
}

/** zod says only "Invalid input" of a union. The alternative that came nearest says more. */
function closestIssues(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  const nearest = issue.code === 'invalid_union' && issue.errors.toSorted((one, other) => one.length - other.length)[0];
  if (!nearest) return [issue];
  return nearest.flatMap((inner) => closestIssues({ ...inner, path: [...issue.path, ...inner.path] }));
}
