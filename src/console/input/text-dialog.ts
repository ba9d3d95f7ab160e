import { CURSOR_MARKER, matchesKey, renderFakeCursor } from '@earendil-works/pi-tui';
import { accent, dim } from '../view/theme.ts';
import { type ConsoleDialog, type DialogHeading, drawHeading, TextField } from './dialog.ts';

export type TextDialogOptions = DialogHeading & {
  placeholder?: string;
  value?: string;
  isSecret?: boolean;
  isOptional?: boolean;
  isDeliberate?: boolean;
};

/** Asks for one line. A secret is never drawn. */
export class TextDialog implements ConsoleDialog {
  readonly isDeliberate: boolean;
  readonly #query: TextDialogOptions;
  readonly #field: TextField;
  readonly #answer: (text: string) => void;

  constructor(query: TextDialogOptions, answer: (text: string) => void) {
    this.isDeliberate = query.isDeliberate ?? false;
    this.#query = query;
    this.#field = new TextField(query.placeholder, query.value);
    this.#answer = answer;
  }

  handleInput(data: string): void {
    const text = this.#field.getValue().trim();
    if (!matchesKey(data, 'enter')) this.#field.handleInput(data);
    else if (text || this.#query.isOptional) this.#answer(text);
  }

  draw(width: number): string[] {
    const dots = '•'.repeat(Math.max(Math.min(this.#field.getValue().length, width - 3), 0));
    const masked = `${accent('› ')}${dots}${CURSOR_MARKER}${renderFakeCursor(' ')}`;
    return [
      ...drawHeading(this.#query, width),
      ...(this.#query.isSecret && dots ? [masked] : this.#field.render(width)),
      dim('Enter accepts · Esc skips'),
    ];
  }
}
