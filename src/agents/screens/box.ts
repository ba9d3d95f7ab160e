import type { AgentDialog, AgentScreen } from '../kind.ts';

type Marker = NonNullable<AgentScreen['pasteMarker']>;

export const UNKNOWN: AgentScreen = Object.freeze({
  box: 'unknown',
  draft: null,
  isScrolled: false,
  pasteMarker: null,
  busy: false,
  dialog: null,
});

export const dialogScreen = (dialog: AgentDialog | undefined): AgentScreen =>
  dialog ? { ...UNKNOWN, box: 'dialog', dialog } : UNKNOWN;

/**
 * The screen of an input box that shows these lines, a placeholder being one blank line.
 * `marker` matches a collapsed paste, with its size in a group called `lines` or `characters`.
 */
export function boxScreen(lines: string[], marker: RegExp, state: { busy: boolean; isScrolled: boolean }): AgentScreen {
  const draft = lines.join('\n');
  if (draft === '' && !state.isScrolled) return { ...UNKNOWN, ...state, box: 'empty' };
  // A narrow box wraps a marker like any other text.
  const match = state.isScrolled ? null : marker.exec(draft.trim().replace(/\s+/g, ' '));
  const { lines: count = 0, characters } = match?.groups ?? {};
  const pasteMarker = match && (characters ? { characters: Number(characters) } : { lines: Number(count) });
  return { ...UNKNOWN, ...state, box: 'draft', draft, pasteMarker };
}

/** In Vim's insert mode, the first Escape only leaves that mode. */
export const withVim = (screen: AgentScreen, isInserting: boolean): AgentScreen =>
  isInserting ? { ...screen, interruptKeys: ['esc', 'esc'] } : screen;

/** Builds `holdsExactly` from the paste marker that the agent would show for a text. */
export const holdsExactlyBy =
  (markerFor: (text: string) => Marker | null) =>
  ({ draft, isScrolled, pasteMarker }: AgentScreen, text: string): boolean => {
    const shown = squeeze(draft ?? '');
    if (shown === '') return false;
    if (isScrolled ? squeeze(text).endsWith(shown) : squeeze(text) === shown) return true;
    const expected = pasteMarker && markerFor(text.replace(/\r\n?/g, '\n'));
    return Boolean(expected && expected.lines === pasteMarker.lines && expected.characters === pasteMarker.characters);
  };

export const countLines = (text: string): number => text.split('\n').length;

/** Removes what wrapping and drawing can change. */
const squeeze = (text: string) => text.normalize().replace(/[\s\p{Default_Ignorable_Code_Point}]/gu, '');
