import { CURSOR_MARKER, Input, matchesKey, renderFakeCursor } from '@earendil-works/pi-tui';
import { escapeControls } from '../../core/text.ts';
import { wrapAfter } from '../view/lines.ts';
import { accent, bold, dim } from '../view/theme.ts';

/** Replaces the message box for a while. The input panel handles Esc, so every dialog can be skipped. */
export type ConsoleDialog = {
  /** Ignores an Enter that was typed before the dialog was shown. */
  needsExplicitInput?: boolean;
  draw(width: number, height: number): string[];
  handleInput?(data: string): void;
};

export type DialogHeading = { title: string; detail?: string };

export const drawHeading = ({ title, detail }: DialogHeading, width: number): string[] => [
  ...wrapAfter('', bold(escapeControls(title)), width),
  ...(detail ? wrapAfter('', dim(escapeControls(detail)), width) : []),
];

/** One line of input. pi-tui's `Input` lets a paste bring in control characters. */
export class TextField extends Input {
  constructor(placeholder = '', value = '') {
    super({ prompt: accent('› '), placeholder: escapeControls(placeholder), placeholderStyle: dim });
    this.focused = true;
    this.setValue(escapeControls(value));
  }

  override handleInput(data: string): void {
    super.handleInput(data);
    const safe = escapeControls(this.getValue());
    if (safe !== this.getValue()) this.setValue(safe);
  }
}

export type TextDialogOptions = DialogHeading & {
  placeholder?: string;
  value?: string;
  isSecret?: boolean;
  isOptional?: boolean;
  needsExplicitInput?: boolean;
};

/** Asks for one line. A secret is never drawn. */
export function createTextDialog(options: TextDialogOptions, answer: (text: string) => void): ConsoleDialog {
  const field = new TextField(options.placeholder, options.value);
  return {
    needsExplicitInput: options.needsExplicitInput,
    handleInput(data) {
      const text = field.getValue().trim();
      if (!matchesKey(data, 'enter')) field.handleInput(data);
      else if (text || options.isOptional) answer(text);
    },
    draw(width) {
      const dots = '•'.repeat(Math.max(Math.min(field.getValue().length, width - 3), 0));
      const masked = `${accent('› ')}${dots}${CURSOR_MARKER}${renderFakeCursor(' ')}`;
      const input = options.isSecret && dots ? [masked] : field.render(width);
      return [...drawHeading(options, width), ...input, dim('Enter accepts · Esc skips')];
    },
  };
}
