import { oneLine, plural } from '../core/text.ts';
import type { Output, Usage } from './types.ts';

const MOST_ROWS = 15;

/** By day, by wake and by task, safe to print. A table's first row is its head, and `more` counts those left out. */
export function tabulateUsage({ days, wakes, tasks, omitted }: Output<'usage'>): { rows: string[][]; more: number }[] {
  const tables = [
    [
      ['DAY', 'CAPTAIN', 'OF THAT, WOKEN', 'AGENTS'],
      ...days.map(({ day, captain, woken, agents }) => [day, ...[captain, woken, agents].map(showCost)]),
    ],
    [
      ['WAKE', 'CAPTAIN', 'CONVERSATION', 'FOR'],
      ...wakes.map(({ day, usage, conversation, subjects }) => [
        day,
        showCost(usage),
        conversation,
        oneLine(subjects.join(' '), 60),
      ]),
    ],
    [
      ['TASK', 'CAPTAIN', 'AGENT', 'TITLE'],
      ...tasks.map(({ id, captain, agents, title }) => [id, showCost(captain), showCost(agents), oneLine(title)]),
    ],
  ];
  const totals = [days.length, wakes.length + omitted.wakes, tasks.length + omitted.tasks];
  return tables
    .map((rows, at) => ({ rows: rows.slice(0, MOST_ROWS + 1), more: Math.max((totals[at] ?? 0) - MOST_ROWS, 0) }))
    .filter(({ rows }) => rows.length > 1);
}

export function describeBudget({ budget, wakes_waiting }: Output<'usage'>): string {
  const waiting = wakes_waiting > 0 ? ` ${plural(wakes_waiting, 'wake')} waiting.` : '';
  return `Today's wakes have used ${showCount(budget.used)} of ${showCount(budget.limit)} tokens.${waiting}`;
}

const showCount = (count: number) => count.toLocaleString('en-US');

const showCost = ({ total_tokens, cost_usd }: Usage) =>
  `${showCount(total_tokens)}${cost_usd > 0 ? ` $${cost_usd.toFixed(cost_usd < 0.1 ? 4 : 2)}` : ''}`;
