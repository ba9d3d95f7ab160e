import { CURSOR_MARKER, matchesKey, renderFakeCursor } from '@earendil-works/pi-tui';
import { accent, dim } from '../view/theme.ts';
import { type ConsoleDialog, type DialogHeading, drawHeading, TextField } from './dialog.ts';

export type TextDialogOptions = DialogHeading & {
  placeholder?: string;
  value?: string;
  isSecret?: boolean;
  isOptional?: boolean;
  needsExplicitInput?: boolean;
};

/** Asks for one line. A secret is never drawn. */
export class TextDialog implements ConsoleDialog {
  readonly needsExplicitInput: boolean;
  readonly #options: TextDialogOptions;
  readonly #field: TextField;
  readonly #answer: (text: string) => void;

  constructor(options: TextDialogOptions, answer: (text: string) => void) {
    this.needsExplicitInput = options.needsExplicitInput ?? false;
    this.#options = options;
    this.#field = new TextField(options.placeholder, options.value);
    this.#answer = answer;
  }

  handleInput(data: string): void {
    const text = this.#field.getValue().trim();
    if (!matchesKey(data, 'enter')) this.#field.handleInput(data);
    else if (text || this.#options.isOptional) this.#answer(text);
  }

  draw(width: number): string[] {
    const dots = '•'.repeat(Math.max(Math.min(this.#field.getValue().length, width - 3), 0));
    const masked = `${accent('› ')}${dots}${CURSOR_MARKER}${renderFakeCursor(' ')}`;
    return [
      ...drawHeading(this.#options, width),
      ...(this.#options.isSecret && dots ? [masked] : this.#field.render(width)),
      dim('Enter accepts · Esc skips'),
    ];
  }
}
