import { Terminal } from '@xterm/xterm';
import type { Output } from '../../src/client/types.ts';

const SMALLEST_PX = 4;
const READABLE_PX = 13;
// A monospaced letter's width, as a share of its size, and a little over.
const LETTER_WIDTH = 0.61;

export type Emulator = ReturnType<typeof openEmulator>;

/** xterm.js, which is larger than the rest of the page and so is loaded when it is first needed. */
export function openEmulator(box: HTMLElement, onInput: (data: string) => void) {
  const restoreStyles = divertInlineStyles();
  const terminal = new Terminal({
    fontFamily: getComputedStyle(box).fontFamily,
    theme: { background: '#101315', foreground: '#dfe3e2' },
    scrollback: 0,
    disableStdin: true,
    screenReaderMode: true,
    // A link's address is the agent's choice, and need not be what its text says.
    linkHandler: { activate() {} },
  });
  let isZoomed = false;
  const fit = () => {
    const fitting = Math.floor((box.clientWidth / terminal.cols / LETTER_WIDTH) * 10) / 10;
    terminal.options.fontSize = isZoomed ? READABLE_PX : Math.max(SMALLEST_PX, Math.min(fitting, READABLE_PX));
  };
  terminal.open(box);
  terminal.onData(onInput);
  // Tab must be able to move the focus out. The row of keys can type a Tab.
  terminal.attachCustomKeyEventHandler(({ key }) => key !== 'Tab' && !terminal.options.disableStdin);
  const resizing = new ResizeObserver(fit);
  resizing.observe(box);

  return {
    draw({ cols, rows, full, bytes }: Output<'terminal.watch'>) {
      if (full) {
        terminal.resize(cols, rows);
        fit();
      }
      terminal.write(Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0)));
    },
    set(options: { isTyping: boolean; isZoomed: boolean }) {
      terminal.options.disableStdin = !options.isTyping;
      if (terminal.textarea) terminal.textarea.inputMode = options.isTyping ? 'text' : 'none';
      isZoomed = options.isZoomed;
      fit();
    },
    close() {
      resizing.disconnect();
      terminal.dispose();
      restoreStyles();
    },
  };
}

/**
 * xterm.js writes <style> elements and attributes, which the page's policy forbids. This turns them into CSSOM calls,
 * and gives the function that undoes it. Its own `documentOverride` does not reach its renderer.
 */
function divertInlineStyles(): () => void {
  document.createElement = (tag: string) => {
    const element = Document.prototype.createElement.call(document, tag === 'style' ? 'template' : tag);
    if (tag === 'style') {
      const sheet = new CSSStyleSheet();
      document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
      return Object.defineProperty(element, 'textContent', { set: (text) => sheet.replaceSync(text) });
    }
    element.setAttribute = setAttribute;
    return element;
  };
  return () => {
    Reflect.deleteProperty(document, 'createElement');
    document.adoptedStyleSheets = [];
  };
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === 'style') this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}
