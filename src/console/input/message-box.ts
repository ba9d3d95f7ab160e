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

/** The message box. */
export class MessageBox extends Editor {
  /** `text` keeps a space at its start, which marks it as a message however it goes on. */
  onSend: (text: string, how: { steer: boolean }) => void = () => {};
  #completion = new SlashCompletion([]);
  #lead = '';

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

  /** Puts a message back, above whatever has been typed since. */
  restore(text: string): void {
    const whole = [text, this.getExpandedText()].filter(Boolean).join('\n');
    this.setText(whole.length > LONGEST_SHOWN ? '' : whole);
    // As a paste it shows as one marker, and is not laid out again at every key.
    if (whole.length > LONGEST_SHOWN) super.handleInput(`${PASTE_START}${whole}${PASTE_END}`);
  }

  override render(width: number): string[] {
    // The editor has no prompt, so one is set into its margin. It needs room for a wide character beside that.
    const lines = super.render(Math.max(width, MARGIN * 2 + 2));
    return lines.map((line, at) => fit(at === 1 ? ` ${accent('›')} ${line.slice(MARGIN)}` : line, width));
  }

  override handleInput(data: string): void {
    const isEnter = matchesKey(data, 'enter');
    const isListStale = this.isShowingAutocomplete() && this.#completion.offeredFor !== this.getText();
    if (isListStale && (isEnter || matchesKey(data, 'tab'))) super.handleInput(ESCAPE);
    this.#lead = this.getText().startsWith(' ') ? ' ' : '';
    if (matchesKey(data, 'alt+enter')) this.insertTextAtCursor('\n');
    else if (matchesKey(data, 'ctrl+q')) {
      const text = this.getExpandedText().trim();
      this.setText('');
      this.#send(text, false);
    }
    // The editor drops the first 32 control characters from a paste, but not those above them.
    else super.handleInput(data.startsWith(PASTE_START) ? data.replace(/[ -\u{10ffff}]+/gu, escapeControls) : data);
  }

  #send(text: string, steer: boolean): void {
    if (!text) return;
    this.remember([text]);
    this.onSend(`${this.#lead}${text}`, { steer });
  }
}
