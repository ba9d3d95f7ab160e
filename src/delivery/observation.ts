import type { AgentScreen } from '../agents/kind.ts';
import { type AgentIdentity, isReplaced } from '../census/identity.ts';
import type { AgentRun } from '../census/run.ts';
import { REPLACED, type RunLookup } from '../census/run-lookup.ts';
import { isUnmatched, type Prompt } from './prompt.ts';
import type { Observation } from './transitions.ts';

const PASTE_DRAWN_MS = 3000;
/** Every task's prompt is longer than this, so a shorter draft can only be a paste marker. */
const LONGEST_MARKER = 80;

export function observeRun(prompt: Prompt, { run, gone, obstacle }: RunLookup, now: number): Observation {
  const blank = { now, box: 'unknown', status: 'unknown', sequence: 0, idleMs: 0, lastEnding: null } as const;
  if (!run) return { ...blank, gone, obstacle };
  if (!isUnmatched(prompt) && isReplaced(prompt.identity, run.session, run.records?.source?.conversation))
    return { ...blank, gone: REPLACED };
  return {
    now,
    obstacle: !prompt.sending && run.isLaunching && run.status !== 'blocked' ? 'starting' : undefined,
    box: readBox(run, run.screen, prompt),
    status: run.status,
    sequence: run.pane.sequence,
    idleMs: run.idleMs,
    lastEnding: run.records?.turn?.ending ?? null,
  };
}

export function readBox({ kind }: AgentRun, screen: AgentScreen | undefined, prompt: Prompt): Observation['box'] {
  if (!kind) return 'unread';
  if (!screen) return 'unknown';
  if (screen.dialog) return 'dialog';
  if (screen.box !== 'empty' && isUnmatched(prompt) && kind.holdsExactly(screen, prompt.text)) return 'ours';
  if (screen.box === 'draft' && isUnfamiliarPaste(screen, prompt)) return 'ours';
  return hasDraft(screen, prompt.identity) || screen.box !== 'draft' ? screen.box : 'unknown';
}

export const hasDraft = ({ box, draft }: AgentScreen, identity: AgentIdentity | null): boolean =>
  box === 'draft' && draft !== identity?.ownBox?.placeholder;

/**
 * In a task's pane, a box that was empty until the paste holds the paste, however the agent shows it. That is not
 * assumed of a screen with no box: a dialog may have opened, and Enter would answer it.
 */
function isUnfamiliarPaste({ draft, busy }: AgentScreen, { identity, phase, sending }: Prompt): boolean {
  if (!identity.ownBox || phase !== 'pasted' || !sending?.hasBegun || sending.wasBusy || busy) return false;
  return Date.now() - sending.at > PASTE_DRAWN_MS && (draft?.length ?? 0) <= LONGEST_MARKER;
}
