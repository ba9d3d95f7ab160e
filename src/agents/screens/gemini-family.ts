import type { DialogChoice, ScreenReader } from '../kind.ts';
import { arrowChoices, type OptionList, toChoices } from './choices.ts';
import { type Row, type Span, unwrap, visibleSpans } from './rows.ts';

// What Gemini CLI's screen shares with that of Qwen Code, which began as a fork of it.

/** The box scrolls from this height on, and shows no sign of it. */
export const MAX_BOX_ROWS = 10;

const LAST_DIGIT = 9;

/**
 * Whether the box shows these words as a placeholder: in one style (perhaps uncoloured), after two spaces, with the
 * cursor on the first space or hidden.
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
  if (isTyping) return toChoices(options, () => []);
  return options.length > LAST_DIGIT ? arrowChoices(options) : toChoices(options, (index) => [`${index + 1}`]);
}
