import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui';
import { oneLine } from '../../core/text.ts';

export type Suggestion = { value: string; detail?: string };
export type Completable = { name: string; usage?: string; summary: string; suggest?(): Promise<Suggestion[]> };

// Some lists start a process, which is too slow for every key.
const FRESH_MS = 3000;

/** Completes slash commands and their arguments, and nothing else. */
export class SlashCompletion implements AutocompleteProvider {
  /** The text that the latest list was made for. Fast typing can outrun it. */
  offeredFor = '';
  readonly #commands: Completable[];
  #recent: { command: Completable; at: number; suggestions: Promise<Suggestion[]> } | undefined;

  constructor(commands: Completable[]) {
    this.#commands = commands;
  }

  async getSuggestions(lines: string[], _line: number, column: number) {
    const [text = ''] = lines;
    const [, name, argument] = /^\/([\w-]*)(?: +(.*))?$/.exec(text) ?? [];
    if (name === undefined || lines.length > 1 || column < text.length) return null;
    const items = argument === undefined ? this.#listCommands(name) : await this.#listArguments(name, argument);
    this.offeredFor = text;
    return { items, prefix: argument ?? text };
  }

  applyCompletion([text = '']: string[], _line: number, _column: number, { value }: AutocompleteItem) {
    const command = /^\/[\w-]* +/.exec(text)?.[0];
    const takesMore = this.#commands.some(({ name, usage }) => `/${name}` === value && usage);
    const completed = command ? `${command}${value}` : `${value}${takesMore ? ' ' : ''}`;
    return { lines: [completed], cursorLine: 0, cursorCol: completed.length };
  }

  #listCommands(typed: string): AutocompleteItem[] {
    return this.#commands
      .filter(({ name }) => name.startsWith(typed))
      .map(({ name, usage = '', summary }) => ({
        value: `/${name}`,
        label: `/${name} ${usage}`,
        description: summary,
      }));
  }

  async #listArguments(name: string, typed: string): Promise<AutocompleteItem[]> {
    const command = this.#commands.find((each) => each.name === name);
    if (!command?.suggest) return [];
    if (this.#recent?.command !== command || performance.now() - this.#recent.at > FRESH_MS) {
      this.#recent = { command, at: performance.now(), suggestions: command.suggest().catch(() => []) };
    }
    const items = (await this.#recent.suggestions)
      .map(({ value, detail = '' }) => ({ value: oneLine(value), label: oneLine(value), description: oneLine(detail) }))
      .filter(({ value }) => value.toLowerCase().startsWith(typed.toLowerCase()));
    // An exact match closes the list, so that Enter runs the command.
    return items.some(({ value }) => value === typed) ? [] : items;
  }
}
