import { randomBytes } from 'node:crypto';
import { ClankieError } from '../../core/errors.ts';
import { shellQuote } from '../../core/text.ts';

/**
 * The only command that a login shell is given. It means the same to sh, fish and tcsh. `read` takes one line, so the
 * rest of stdin belongs to the script, and a script that was cut short in transit is not run.
 */
export const BOOTSTRAP = `exec /bin/sh -c 'read -r line && eval "$(printf %b "$line")"'`;

const SEPARATOR = 0x1e;

/** The line that makes `BOOTSTRAP` run a script. */
export const toBootstrapLine = (script: string): string => `${escapeBytes(script)}\n`;

/** Plain ASCII from which `printf %b` makes the same bytes again. */
export const escapeBytes = (text: string): string =>
  Buffer.from(text)
    .toString('latin1')
    .replace(/[^ -[\]-~]|^ | $/g, (byte) => `\\0${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);

export function shellWords(...list: string[]): string {
  // A shell would drop the NUL, and so act on something else.
  if (list.some((word) => word.includes('\0'))) throw new ClankieError('invalid_input', 'An argument holds a NUL.');
  return list.map(shellQuote).join(' ');
}

/** Random markers in a byte stream, which separate a program's output from login noise and carry its exit status. */
export class StreamMarkers {
  readonly #nonce = randomBytes(12).toString('hex');

  /** The command that prints a marker. The shell expands `word`. */
  print(word: string): string {
    return `printf '\\036%s %s\\n' ${this.#nonce} ${word}`;
  }

  /** Returns the handler for the stream's chunks. It holds back only what may be the start of a marker. */
  split(onData: (data: Buffer) => void, onMarker: (word: string) => void): (chunk: Buffer) => void {
    const start = Buffer.from(`\x1e${this.#nonce} `);
    let held: Buffer = Buffer.alloc(0);
    const pass = (length: number) => {
      const data = held.subarray(0, length);
      held = held.subarray(length);
      if (length > 0) onData(data);
    };
    return (chunk) => {
      held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
      for (let at = held.indexOf(start); at >= 0; at = held.indexOf(start)) {
        pass(at);
        const end = held.indexOf(10);
        if (end < 0) return;
        const word = held.toString('latin1', start.length, end);
        held = held.subarray(end + 1);
        onMarker(word);
      }
      const last = held.lastIndexOf(SEPARATOR);
      const mayBeMarker = last >= 0 && start.subarray(0, held.length - last).equals(held.subarray(last));
      pass(mayBeMarker ? last : held.length);
    };
  }
}
