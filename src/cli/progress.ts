import { oneLine } from '../core/text.ts';
import { paint } from './output.ts';

const CLEAR_LINE = '\r\x1b[K';

/** Shows a status line with a clock in a terminal while `work` runs, then erases it. */
export async function showProgress<T>(
  describe: () => string,
  work: Promise<T>,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<T> {
  if (!stream.isTTY || process.env.TERM === 'dumb') return work;
  let seconds = 0;
  const timer = setInterval(() => {
    seconds += 1;
    const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
    // A wrapped line could not be overwritten.
    const line = oneLine(`${clock} ${describe()}`, (stream.columns || 80) - 1);
    stream.write(CLEAR_LINE + paint('dim', line, stream));
  }, 1000);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    if (seconds > 0) stream.write(CLEAR_LINE);
  }
}
