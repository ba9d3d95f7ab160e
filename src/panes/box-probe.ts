import { stripVTControlCharacters } from 'node:util';
import { SCREEN_ROWS } from '../agents/kind.ts';
import type { AgentRun } from '../census/run.ts';
import { backoffDelay } from '../core/backoff.ts';
import { pollUntil } from '../core/waiting.ts';
import type { Herdr } from '../herdr/client.ts';
import type { Keyboard, Keystrokes } from './keyboard.ts';

// No agent binds this character to anything, and none draws it.
const MARK = '¤';
const PASTED = MARK.repeat(3);
const DRAW_MS = 3000;
const FIRST_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 60_000;

/**
 * `box`: an empty input box, with `label` before its cursor. `draft`: a box that holds text.
 * `dialog`: the agent keeps ignoring text. `nothing`: the agent is not reading the terminal as a box yet.
 */
type ProbeResult = { found: 'box'; label: string } | { found: 'draft' | 'dialog' | 'nothing' };

const attempts = new WeakMap<AgentRun, { at: number; count: number; ignored: number }>();

/**
 * Tests whether typing reaches an input box on an unrecognised screen: pastes a mark, looks for it, and erases it. A
 * dialog ignores both. Returns undefined if the agent is busy or the last probe was too recent.
 */
export async function probeBox(keyboard: Keyboard, herdr: Herdr, run: AgentRun): Promise<ProbeResult | undefined> {
  if (!run.isIdle || !stripVTControlCharacters(run.ansi).trim()) return undefined;
  // Even the first probe waits, in case the screen is half drawn.
  const last = attempts.get(run) ?? { at: performance.now(), count: 0, ignored: 0 };
  attempts.set(run, last);
  const sinceMs = performance.now() - last.at;
  const pauseMs = backoffDelay(last.count, { first: FIRST_PAUSE_MS, longest: MAX_PAUSE_MS });
  // A screen that moves after a failed probe may be the owner, typing at the dialog.
  const isInUse = last.count > 0 && run.unchangedMs < FIRST_PAUSE_MS && sinceMs < MAX_PAUSE_MS;
  if (sinceMs < pauseMs || isInUse) return undefined;

  const probe = await pasteAndErase(keyboard, herdr, run);
  const ignored = probe.found === 'dialog' ? last.ignored + 1 : 0;
  const count = probe.found === 'box' ? 1 : last.count + 1;
  attempts.set(run, { at: performance.now(), count, ignored });
  // One ignored paste may only mean a slow agent.
  return ignored === 1 ? { found: 'nothing' } : probe;
}

async function pasteAndErase(keyboard: Keyboard, herdr: Herdr, run: AgentRun): Promise<ProbeResult> {
  const type = async (strokes: Keystrokes) => {
    const { result } = await keyboard.type(run, run.process?.pid, ({ pane, screen }) =>
      screen?.dialog || screen?.busy || pane.status === 'blocked' ? undefined : strokes,
    );
    return result === 'typed';
  };
  const look = async () => {
    const ansi = await herdr.readStyled(run.pane.paneId, SCREEN_ROWS);
    const rows = stripVTControlCharacters(ansi).split('\n');
    return { ansi, marks: ansi.split(MARK).length - 1, row: rows.findLast((row) => row.includes(PASTED)) };
  };
  const until = (isDrawn: (marks: number) => boolean) =>
    pollUntil(() => look().then((seen) => isDrawn(seen.marks) && seen), { timeoutMs: DRAW_MS, everyMs: 50 });

  const before = await look();
  if (!(await type({ raw: `\x1b[200~${PASTED}\x1b[201~` }))) return { found: 'nothing' };
  const shown = await until((marks) => marks >= before.marks + PASTED.length);
  // A terminal that no program has taken over echoes the brackets of the paste too. Ctrl+U clears its line.
  if (shown?.row?.includes('[200~')) return type({ raw: '\x15' }).then(() => ({ found: 'nothing' }));
  // A probe that a crash cut off has left its marks in front of these.
  const [, left = '', marks = PASTED, right = ''] = /^(.*?)(¤{3,})(.*)$/su.exec(shown?.row ?? '') ?? [];
  for (const _ of marks) await type({ keys: ['backspace'] });
  if (!shown) return { found: 'dialog' };
  if (!(await until((count) => count <= shown.marks - marks.length))) return { found: 'nothing' };

  const { draft } = run.kind?.readScreen(shown.ansi) ?? {};
  // Words that stand apart on the right are a hint or a side panel.
  const hasDraft = /[\p{L}\p{N}]/u.test(draft ?? right.slice(0, 2));
  // `!` marks a box that runs its text in a shell.
  return hasDraft ? { found: 'draft' } : { found: 'box', label: left.replace(/[^\p{L}\p{N}!]/gu, '') };
}
