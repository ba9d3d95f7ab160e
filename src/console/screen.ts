import {
  type Component,
  ProcessTerminal,
  ScrollView,
  setCapabilityOverrides,
  TuiAltScreen,
  VStack,
} from '@earendil-works/pi-tui';
import type { ConsoleChat } from './chat.ts';
import type { ServiceConnection } from './connection.ts';
import { InputPanel } from './input/panel.ts';
import { drawFleetStrip } from './view/fleet-strip.ts';
import { drawFooter } from './view/footer.ts';
import { type Drawing, fit } from './view/lines.ts';
import { drawProgress, SPIN_MS } from './view/progress.ts';
import { drawTaskStrip } from './view/task-reports.ts';
import { inverse, yellow } from './view/theme.ts';
import { TranscriptView } from './view/transcript-view.ts';

type ScreenOptions = { connection: ServiceConnection; chat: ConsoleChat; label?: string; leave(): void };

/**
 * The transcript scrolls above a fixed input panel. This uses the alternate screen, because on the main one pi-tui
 * wipes the scrollback at every resize.
 */
export class ConsoleScreen {
  readonly input: InputPanel;
  readonly #options: ScreenOptions;
  readonly #tui: TuiAltScreen;
  #nextSpin: NodeJS.Timeout | undefined;

  constructor(options: ScreenOptions) {
    const { chat, leave } = options;
    this.#options = options;
    // A link in a reply must show where it leads.
    setCapabilityOverrides({ hyperlinks: false, images: null });
    this.#tui = new TuiAltScreen(new ProcessTerminal(), false, undefined, {
      wheelScrollLines: 3,
      scrollToEndIndicator: () => inverse(' ↓ more below (PgDn) '),
      openUrl: (url) => this.#copy(url),
    });
    const transcript = new TranscriptView(chat);
    this.input = new InputPanel(this.#tui, {
      interrupt: () => void chat.interrupt().catch(chat.fail),
      toggleFolds: () => transcript.toggleFolds(),
      leave,
    });
    this.#tui.setLayoutRoot(
      new VStack([
        { component: new ScrollView(transcript, { follow: 'end', primary: true }), basis: 0, grow: 1, minSize: 1 },
        { component: toComponent((width) => this.#drawAbove(width)), shrink: 4 },
        { component: this.input, shrink: 1, minSize: 3 },
        { component: toComponent((width) => this.#drawBelow(width)), shrink: 0 },
      ]),
    );
    this.#tui.setFocus(this.input);
  }

  open(): void {
    this.#tui.start();
  }

  async close(): Promise<void> {
    clearTimeout(this.#nextSpin);
    // The release of the last key would otherwise be typed into the shell.
    await this.#tui.terminal.drainInput(300, 30);
    this.#tui.stop({ preserveScreen: true });
  }

  readonly redraw = (): void => this.#tui.requestRender();

  showLatest(): void {
    this.#tui.scrollToBottom();
  }

  #drawAbove(width: number): string[] {
    const { chat, connection } = this.#options;
    const isUp = connection.state === 'up';
    clearTimeout(this.#nextSpin);
    // The only redraw timer. It runs only during a turn.
    if (isUp && chat.transcript.running) this.#nextSpin = setTimeout(this.redraw, SPIN_MS).unref();
    const warning = this.input.isAboutToLeave ? [yellow('Press Ctrl+C again to leave.')] : [];
    return ['', ...drawProgress(chat, isUp, width), ...warning];
  }

  #drawBelow(width: number): string[] {
    const { connection, chat, label } = this.#options;
    const footer = drawFooter({ label, conversation: chat.name, status: connection.status }, width);
    const tasks = connection.state === 'up' ? drawTaskStrip(connection.tasks, width) : [];
    return [...drawFleetStrip(connection, width), ...tasks, ...footer];
  }

  #copy(text: string): void {
    this.#tui.terminal.write(`\x1b]52;c;${Buffer.from(text).toString('base64')}\x07`);
    this.#tui.flash('Copied');
  }
}

const toComponent = (draw: Drawing): Component => ({
  render: (width) => draw(width - 2).map((line) => fit(` ${line}`, width)),
  invalidate() {},
});
