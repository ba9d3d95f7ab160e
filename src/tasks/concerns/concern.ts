import { oneLine } from '../../core/text.ts';

export const CONCERN_KINDS = ['secret', 'large_file', 'unfiltered'] as const;

/** A reason why a commit whose check passed is not yet verified. */
export type Concern = {
  kind: (typeof CONCERN_KINDS)[number];
  /** Null for a commit's message. */
  path: string | null;
  line: number | null;
  /** It never quotes a secret. */
  detail: string;
  /** The same for as long as its lines are unchanged. */
  key: string;
};

/** Who accepted each concern, and when, by its key. */
export type Acceptances = Record<string, { by: string; at: number }>;

export const listOpen = ({
  concerns = [],
  accepted = {},
}: {
  concerns?: Concern[];
  accepted?: Acceptances;
}): Concern[] => concerns.filter(({ key }) => !accepted[key]);

export function listConcerns(concerns: Concern[], most = 20): string {
  const lines = concerns.slice(0, most).map(({ path, line, detail }) => {
    const where = path === null ? '' : `${oneLine(path, 150)}${line ? `:${line}` : ''}: `;
    return `- ${where}${detail}`;
  });
  return [...lines, ...(concerns.length > most ? [`and ${concerns.length - most} more`] : [])].join('\n');
}
