import { oneLine, plural } from '../core/text.ts';
import type { Output, Usage } from './types.ts';

const MOST_ROWS = 15;

/** Tables that are safe to print. The first row holds the headings, and `more` counts omitted rows. */
export function tabulateUsage({ days, wakes, tasks, omitted }: Output<'usage'>): { rows: string[][]; more: number }[] {
  const byDay = days.map(({ day, captain, woken, agents }) => [day, ...[captain, woken, agents].map(showCost)]);
  const byWake = wakes.map(({ day, usage, conversation, subjects }) => {
    return [day, showCost(usage), conversation, oneLine(subjects.join(' '), 60)];
  });
  const byTask = tasks.map((task) => [task.id, showCost(task.captain), showCost(task.agents), oneLine(task.title)]);
  return [
    toTable(['DAY', 'CAPTAIN', 'UNATTENDED', 'AGENTS'], byDay, 0),
    toTable(['WAKE', 'CAPTAIN', 'CONVERSATION', 'FOR'], byWake, omitted.wakes),
    toTable(['TASK', 'CAPTAIN', 'AGENT', 'TITLE'], byTask, omitted.tasks),
  ].filter(({ rows }) => rows.length > 1);
}

export function describeBudget({ budget, wakes_waiting }: Output<'usage'>): string {
  const waiting = wakes_waiting > 0 ? ` ${plural(wakes_waiting, 'wake')} waiting.` : '';
  return `Today's wakes have used ${showCount(budget.used)} of ${showCount(budget.limit)} tokens.${waiting}`;
}

const toTable = (headings: string[], rows: string[][], omitted: number) => ({
  rows: [headings, ...rows.slice(0, MOST_ROWS)],
  more: Math.max(rows.length + omitted - MOST_ROWS, 0),
});

const showCount = (count: number) => count.toLocaleString('en-US');

const showCost = ({ total_tokens, cost_usd }: Usage) =>
  `${showCount(total_tokens)}${cost_usd > 0 ? ` $${cost_usd.toFixed(cost_usd < 0.1 ? 4 : 2)}` : ''}`;
