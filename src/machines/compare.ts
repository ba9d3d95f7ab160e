import * as z from 'zod';
import { limits } from '../core/limits.ts';
import { plural } from '../core/text.ts';
import type { HerdrTransport, PaneDetails } from '../herdr/transport.ts';
import { inspectPane, listPaneIds, paneDetailsSchema } from '../herdr/transport.ts';

const ROUNDS = 3;
const STABLE_FIELDS = ['terminal_id', 'shell_pid'] as const;
const FIELDS = Object.keys(paneDetailsSchema.shape) as (keyof PaneDetails)[];

const evidenceSchema = z.object({
  pane_id: z.string(),
  a: paneDetailsSchema.nullable(),
  b: paneDetailsSchema.nullable(),
  matches: z.boolean(),
});

export const comparisonSchema = z.object({
  a: z.string(),
  b: z.string(),
  same: z.boolean().nullable().describe('Null if the evidence cannot tell'),
  reason: z.string(),
  panes: z.array(evidenceSchema),
});

type Comparison = z.infer<typeof comparisonSchema>;

/** Whether two transports reach one session. It only reads. Panes change between reads, so a "no" is retried. */
export async function compareSessions(a: HerdrTransport, b: HerdrTransport): Promise<Comparison> {
  for (let round = 1; ; round++) {
    const [inA, inB] = await Promise.all([listPaneIds(a), listPaneIds(b)]);
    const ids = new Set([...inA.filter((id) => inB.includes(id)), ...inA, ...inB]);
    const panes = await Promise.all([...ids].slice(0, limits.comparedPanes).map((id) => comparePane(a, b, id)));
    const verdict = decide(panes);
    if (verdict.same || round === ROUNDS) return { a: a.name, b: b.name, ...verdict, panes };
  }
}

async function comparePane(one: HerdrTransport, other: HerdrTransport, pane_id: string) {
  const [a = null, b = null] = await Promise.all(
    [one, other].map(async (transport) => (await inspectPane(transport, pane_id))?.details),
  );
  return { pane_id, a, b, matches: Boolean(a?.shell_pid && FIELDS.every((field) => a[field] === b?.[field])) };
}

function decide(panes: Comparison['panes']): Pick<Comparison, 'same' | 'reason'> {
  if (panes.length === 0) return { same: null, reason: 'Neither has a pane to compare. Open one, and ask again.' };
  const shared = panes.filter(({ a, b }) => a && b);
  if (shared.length === 0) return { same: false, reason: 'They have no pane in common.' };
  const different = shared.find(({ a, b }) => STABLE_FIELDS.some((field) => a?.[field] !== b?.[field]));
  if (different) return { same: false, reason: `Each has a pane ${different.pane_id}, but not the same terminal.` };
  const matching = shared.filter(({ matches }) => matches).length;
  if (matching === 0) return { same: null, reason: "No pane's processes could be read alike through both. Ask again." };
  const what = 'the terminal, shell pid, foreground process group, executable and cwd are the same';
  return { same: true, reason: `In ${plural(matching, 'pane')}, ${what}.` };
}
