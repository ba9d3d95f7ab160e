import * as z from 'zod';
import { endingFrom, inferredEnding } from './last-turn.ts';
import type { AgentRun } from './run.ts';

/** How long an agent with no records must look idle before its turn counts as over. */
const QUIET_MS = 3000;

/** A moment in a run's life: the time, and herdr's counter of its status changes. */
export const bookmarkSchema = z.object({ at: z.number(), sequence: z.number() });

export type Bookmark = z.infer<typeof bookmarkSchema>;

export const bookmarkOf = (run: AgentRun, at = Date.now()): Bookmark => ({ at, sequence: run.pane.sequence });

/** Whether the run has begun a turn since the bookmark, whoever prompted it. */
export function hasNewActivity(run: AgentRun, since: Bookmark): boolean {
  const turn = run.records?.turn;
  const isBusy = run.status === 'working' || run.status === 'blocked';
  if (!turn) return isBusy;
  return turn.ending ? turn.ending.at > since.at : isBusy;
}

/** How the run's latest turn ended, if that was after the bookmark and the run is now idle. */
export function findEnding(run: AgentRun, since: Bookmark, idleSince: number) {
  if (!run.inferred || !run.isIdle) return undefined;
  const turn = run.records?.turn;
  if (turn?.ending) return turn.ending.at > since.at ? { ...endingFrom(turn.ending), at: turn.ending.at } : undefined;
  const hasMoved = idleSince > since.at || run.pane.sequence > since.sequence;
  if (!hasMoved || Date.now() - idleSince < QUIET_MS) return undefined;
  const ending = turn ? inferredEnding('interrupted', 'screen') : inferredEnding('finished', run.inferred.evidence);
  return { ...ending, at: Date.now() };
}
