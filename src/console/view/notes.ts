import type { ErrorCode, Failure } from '../../core/errors.ts';
import { clip, escapeControls } from '../../core/text.ts';
import { type Drawing, wrapAfter } from './lines.ts';
import { dim, green, red, yellow } from './theme.ts';

const LONGEST = 4000;

// Slash commands that replace the shell commands in the catalogue's hints.
const HINTS: Partial<Record<ErrorCode, string>> = {
  model_missing: '/model chooses one.',
  model_unknown: '/model lists the providers and their models.',
  login_needed: '/login stores one.',
  login_failed: '/login tries again.',
  herdr_missing: '/setup installs it.',
  herdr_session_unchosen: '/herdr chooses the session.',
  herdr_session_unavailable: 'Start that session and /restart, or choose another with /herdr.',
  decision_closed: '/decisions shows what is being asked now.',
  answer_in_pane: '/focus takes you there.',
  task_not_ready: '/task show has its status.',
  target_not_found: '/fleet lists the agents.',
};

export const hintFor = ({ code, hint }: Pick<Failure, 'code' | 'hint'>): string =>
  HINTS[code] ?? (hint === 'Run `clankie start`.' ? '/restart starts it.' : hint);

export function failureNote(failure: Pick<Failure, 'code' | 'message' | 'hint'>): Drawing {
  return (width) => [
    ...wrapAfter(red('✗ '), safe(failure.message), width),
    ...wrapAfter('  ', dim(safe(hintFor(failure))), width),
  ];
}

export const infoNote = (text: string): Drawing => marked(dim('· '), dim(safe(text)));
export const doneNote = (text: string): Drawing => marked(green('✓ '), safe(text));
export const warningNote = (text: string): Drawing => marked(yellow('! '), safe(text));

const marked = (mark: string, text: string) => (width: number) => wrapAfter(mark, text, width);
const safe = (text: string) => escapeControls(clip(text, LONGEST));
