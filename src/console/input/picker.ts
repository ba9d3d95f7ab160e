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
export function createPicker<T>(options: PickerOptions<T>, choose: (value: T) => void): ConsoleDialog {
  const { needsExplicitInput } = options;
  const filter = new TextField('type to filter');
  const choices = options.choices.map(({ value, label, detail = '' }) => ({
    value,
    label: oneLine(label),
    detail: oneLine(detail),
  }));
  let shown = choices;
  let selected = needsExplicitInput ? -1 : 0;

  function handleInput(data: string): void {
    const count = Math.max(shown.length, 1);
    const chosen = shown[selected];
    if (matchesKey(data, 'down') || matchesKey(data, 'ctrl+n')) selected = (selected + 1) % count;
    else if (matchesKey(data, 'up') || matchesKey(data, 'ctrl+p')) selected = (selected > 0 ? selected : count) - 1;
    else if (!matchesKey(data, 'enter')) typeInFilter(data);
    else if (chosen) choose(chosen.value);
  }

  function draw(width: number, height: number): string[] {
    const heading = drawHeading(options, width);
    const rows = Math.max(Math.min(MOST_ROWS, choices.length, height - heading.length - 2), 1);
    const first = Math.max(Math.min(selected - Math.floor(rows / 2), shown.length - rows), 0);
    const column = Math.min(maxWidth(shown.map(({ label }) => label)), Math.floor(width * 0.6));
    const list = shown.slice(first, first + rows).map(({ label, detail }, at) => {
      const name = pad(fit(label, width - 2), column);
      return `${first + at === selected ? accent(`→ ${bold(name)}`) : `  ${name}`}  ${dim(detail)}`;
    });
    if (list.length === 0) list.push(dim('  Nothing matches.'));
    const hasFilter = choices.length > rows || filter.getValue() !== '';
    const place = shown.length > rows ? ` · ${selected + 1}/${shown.length}` : '';
    return [
      ...heading,
      ...(hasFilter ? filter.render(width) : []),
      // A fixed height keeps the screen still during filtering.
      ...Array.from({ length: rows }, (_, at) => list[at] ?? ''),
      dim(`↑↓ · Enter chooses · Esc skips${place}`),
    ];
  }

  function typeInFilter(data: string): void {
    const before = filter.getValue();
    filter.handleInput(data);
    if (filter.getValue() === before) return;
    const typed = filter.getValue().trim().toLowerCase();
    const isMatch = (text: string) => typed.split(/\s+/).every((word) => text.toLowerCase().includes(word));
    const rank = ({ label }: PickerChoice<T>) =>
      Number(label.toLowerCase() !== typed) + Number(!label.toLowerCase().startsWith(typed));
    shown = choices.filter(({ label, detail }) => isMatch(`${label} ${detail}`));
    shown.sort((one, other) => rank(one) - rank(other));
    selected = needsExplicitInput && !typed ? -1 : 0;
  }

  return { needsExplicitInput, handleInput, draw };
}
