// Not split2, which rescans a line at each chunk (1,900 ms against 29 for 16 MB), and which the clients may not load.
import { ClankieError } from './errors.ts';

/** Splits a byte stream into lines. A last line with no newline was cut off, and is dropped. */
export async function* readLines(source: AsyncIterable<Buffer>, maxBytes: number, what = 'A line') {
  const tooLong = () => new ClankieError('limit_exceeded', `${what} is longer than ${maxBytes} bytes.`);
  let pieces: Buffer[] = [];
  let size = 0;
  for await (let chunk of source) {
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10)) {
      if (size + end > maxBytes) throw tooLong();
      yield Buffer.concat([...pieces, chunk.subarray(0, end)]).toString('utf8');
      chunk = chunk.subarray(end + 1);
      pieces = [];
      size = 0;
    }
    pieces.push(chunk);
    size += chunk.length;
    if (size > maxBytes) throw tooLong();
  }
}

/** Splits text into lines as it arrives. */
export class LineSplitter {
  /** What has come since the last newline. */
  rest = '';

  take(text: string): string[] {
    const lines = text.split('\n');
    lines[0] = this.rest + lines[0];
    this.rest = lines.pop() ?? '';
    return lines;
  }
}
