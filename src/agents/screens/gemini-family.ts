import type { DialogChoice, ScreenReader } from '../kind.ts';
import { arrowKeys, type OptionList, toChoices } from './choices.ts';
import { type Row, type Span, unwrap, visibleSpans } from './rows.ts';

// What Gemini CLI's screen shares with that of Qwen Code, which began as a fork of it.

/** The box scrolls from this height on, and shows no sign of it. */
export const MAX_BOX_ROWS = 10;

const LAST_DIGIT = 9;

/**
 * Whether the box shows these words as a placeholder. That may have no colour, but it is in one style, it follows two
 * spaces, and the cursor is on the first of them or hidden.
 */
export function showsPlaceholder(body: Row[], words: RegExp, isCursor: (span: Span) => boolean): boolean {
  const [, ...afterFirst] = body.flatMap(({ spans }) => spans);
  const colours = new Set(body.flatMap(visibleSpans).map(({ fg }) => fg));
  const isIndented = body[0]?.text.startsWith('  ') ?? false;
  return isIndented && colours.size === 1 && !afterFirst.some(isCursor) && words.test(unwrap(body));
}

/** A paste that is nothing but the paths of files gets an `@` before each. */
export const allowingPathMarks =
  (holdsExactly: ScreenReader['holdsExactly']): ScreenReader['holdsExactly'] =>
  (screen, text) =>
    holdsExactly(screen, text) ||
    (screen.draft?.startsWith('@') === true &&
      holdsExactly({ ...screen, draft: screen.draft.replace(/(^|\s)@/g, '$1') }, text));

/** A digit picks its option at once, unless the selected option is a field, which would take it as text. */
export function digitChoices({ options }: OptionList, isTyping: boolean): DialogChoice[] {
  const selected = options.findIndex(({ isSelected }) => isSelected);
  return toChoices(options, (index) => {
    if (isTyping) return [];
    return options.length > LAST_DIGIT ? arrowKeys(selected, index) : [`${index + 1}`];
  });
}
