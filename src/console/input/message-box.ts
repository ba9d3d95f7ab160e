import { Editor, matchesKey, type TUI } from '@earendil-works/pi-tui';
import { escapeControls } from '../../core/text.ts';
import { fit } from '../view/lines.ts';
import { accent, dim, listTheme } from '../view/theme.ts';
import { type Completable, SlashCompletion } from './completion.ts';

const ESCAPE = '\x1b';
const PASTE_START = `${ESCAPE}[200~`;
const PASTE_END = `${ESCAPE}[201~`;
const MARGIN = 3;
const LONGEST_SHOWN = 20_000;

export class MessageBox extends Editor {
  /** `text` keeps a leading space, which makes it a message even if a slash follows. */
  onSend: (text: string, how: { steer: boolean }) => void = () => {};
  #completion = new SlashCompletion([]);
  #leadingSpace = '';

  constructor(tui: TUI) {
    super(tui, { borderColor: dim, selectList: listTheme }, { paddingX: MARGIN, autocompleteMaxVisible: 8 });
    this.onSubmit = (text) => this.#send(text, true);
  }

  complete(commands: Completable[]): void {
    this.#completion = new SlashCompletion(commands);
    this.setAutocompleteProvider(this.#completion);
  }

  remember(texts: string[]): void {
    for (const text of texts) if (text.length <= LONGEST_SHOWN) this.addToHistory(escapeControls(text));
  }

  /** Puts a message back in the box, above anything typed since. */
  restore(text: string): void {
    const whole = [text, this.getExpandedText()].filter(Boolean).join('\n');
    this.setText(whole.length > LONGEST_SHOWN ? '' : whole);
    // A paste shows as one marker, so it is not laid out again at every key.
    if (whole.length > LONGEST_SHOWN) super.handleInput(`${PASTE_START}${whole}${PASTE_END}`);
  }

  override render(width: number): string[] {
    // The editor has no prompt mark, so one is drawn in its margin. It also needs room for one wide character.
    const lines = super.render(Math.max(width, MARGIN * 2 + 2));
    return lines.map((line, at) => fit(at === 1 ? ` ${accent('›')} ${line.slice(MARGIN)}` : line, width));
  }

  override handleInput(data: string): void {
    const isEnter = matchesKey(data, 'enter');
    const isListStale = this.isShowingAutocomplete() && this.#completion.offeredFor !== this.getText();
    if (isListStale && (isEnter || matchesKey(data, 'tab'))) super.handleInput(ESCAPE);
    this.#leadingSpace = this.getText().startsWith(' ') ? ' ' : '';
    if (matchesKey(data, 'alt+enter')) this.insertTextAtCursor('\n');
    else if (matchesKey(data, 'ctrl+q')) {
      const text = this.getExpandedText().trim();
      this.setText('');
      this.#send(text, false);
    }
    // The editor strips only the first 32 control characters from a paste.
    else super.handleInput(data.startsWith(PASTE_START) ? data.replace(/[ -\u{10ffff}]+/gu, escapeControls) : data);
  }

  #send(text: string, steer: boolean): void {
    if (!text) return;
    this.remember([text]);
    this.onSend(`${this.#leadingSpace}${text}`, { steer });
  }
}
