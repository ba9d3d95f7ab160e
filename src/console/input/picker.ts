import { matchesKey } from '@earendil-works/pi-tui';
import { oneLine } from '../../core/text.ts';
import { fit, maxWidth, pad } from '../view/lines.ts';
import { accent, bold, dim } from '../view/theme.ts';
import { type ConsoleDialog, type DialogHeading, drawHeading, TextField } from './dialog.ts';

export type PickerChoice<T> = { value: T; label: string; detail?: string };

/** With `needsExplicitInput` nothing is selected at first, so a stray Enter chooses nothing. */
export type PickerOptions<T> = DialogHeading & { choices: PickerChoice<T>[]; needsExplicitInput?: boolean };

const MOST_ROWS = 10;

/** A list to choose from with the arrow keys. Typing narrows it. */
export class Picker<T> implements ConsoleDialog {
  readonly needsExplicitInput: boolean;
  readonly #options: PickerOptions<T>;
  readonly #choices: Required<PickerChoice<T>>[];
  readonly #choose: (value: T) => void;
  readonly #filter = new TextField('type to filter');
  #shown: Required<PickerChoice<T>>[];
  #selected: number;

  constructor(options: PickerOptions<T>, choose: (value: T) => void) {
    this.needsExplicitInput = options.needsExplicitInput ?? false;
    this.#options = options;
    this.#choose = choose;
    this.#choices = options.choices.map(({ value, label, detail = '' }) => ({
      value,
      label: oneLine(label),
      detail: oneLine(detail),
    }));
    this.#shown = this.#choices;
    this.#selected = this.needsExplicitInput ? -1 : 0;
  }

  handleInput(data: string): void {
    const count = Math.max(this.#shown.length, 1);
    const chosen = this.#shown[this.#selected];
    if (matchesKey(data, 'down') || matchesKey(data, 'ctrl+n')) this.#selected = (this.#selected + 1) % count;
    else if (matchesKey(data, 'up') || matchesKey(data, 'ctrl+p'))
      this.#selected = (Math.max(this.#selected, 0) + count - 1) % count;
    else if (!matchesKey(data, 'enter')) this.#type(data);
    else if (chosen) this.#choose(chosen.value);
  }

  draw(width: number, height: number): string[] {
    const heading = drawHeading(this.#options, width);
    const rows = Math.max(Math.min(MOST_ROWS, this.#choices.length, height - heading.length - 2), 1);
    const first = Math.max(Math.min(this.#selected - Math.floor(rows / 2), this.#shown.length - rows), 0);
    const column = Math.min(maxWidth(this.#shown.map(({ label }) => label)), Math.floor(width * 0.6));
    const list = this.#shown.slice(first, first + rows).map(({ label, detail }, at) => {
      const name = pad(fit(label, width - 2), column);
      return `${first + at === this.#selected ? accent(`→ ${bold(name)}`) : `  ${name}`}  ${dim(detail)}`;
    });
    if (list.length === 0) list.push(dim('  Nothing matches.'));
    const hasFilter = this.#choices.length > rows || this.#filter.getValue() !== '';
    const place = this.#shown.length > rows ? ` · ${this.#selected + 1}/${this.#shown.length}` : '';
    return [
      ...heading,
      ...(hasFilter ? this.#filter.render(width) : []),
      // A fixed height keeps the screen still during filtering.
      ...Array.from({ length: rows }, (_, at) => list[at] ?? ''),
      dim(`↑↓ · Enter chooses · Esc skips${place}`),
    ];
  }

  #type(data: string): void {
    const before = this.#filter.getValue();
    this.#filter.handleInput(data);
    if (this.#filter.getValue() === before) return;
    const typed = this.#filter.getValue().trim().toLowerCase();
    const rank = ({ label }: PickerChoice<T>) =>
      Number(label.toLowerCase() !== typed) + Number(!label.toLowerCase().startsWith(typed));
    this.#shown = this.#choices
      .filter(({ label, detail }) =>
        typed.split(/\s+/).every((word) => `${label} ${detail}`.toLowerCase().includes(word)),
      )
      .sort((one, other) => rank(one) - rank(other));
    this.#selected = this.needsExplicitInput && !typed ? -1 : 0;
  }
}
