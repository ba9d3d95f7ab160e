import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';

// Native Messaging: JSON, after its length in four bytes of the machine's own order, which is little-endian.

const HINT = 'This command speaks Native Messaging, and only a browser runs it.';

/** Throws if the message is too long, since the browser would disconnect. */
export function encodeFrame(message: object): Buffer {
  const body = Buffer.from(JSON.stringify(message));
  if (body.length > limits.nativeAnswerBytes)
    throw new ClankieError('limit_exceeded', `A browser takes ${limits.nativeAnswerBytes} bytes at a time.`);
  const head = Buffer.alloc(4);
  head.writeUInt32LE(body.length);
  return Buffer.concat([head, body]);
}

/** Throws at the first bad frame, since nothing marks where the next one starts. */
export async function* readFrames(input: AsyncIterable<Buffer>): AsyncGenerator<unknown> {
  let pieces: Buffer[] = [];
  let missing = 4;
  let isHead = true;
  for await (let chunk of input) {
    while (chunk.length >= missing) {
      const whole = Buffer.concat([...pieces, chunk.subarray(0, missing)]);
      [pieces, chunk] = [[], chunk.subarray(missing)];
      if (!isHead) yield parse(whole);
      missing = isHead ? readLength(whole) : 4;
      isHead = !isHead;
    }
    if (chunk.length > 0) pieces.push(chunk);
    missing -= chunk.length;
  }
  if (!isHead || pieces.length > 0) throw notABrowser('The input ends inside a frame.');
}

function readLength(head: Buffer): number {
  const length = head.readUInt32LE();
  if (length <= limits.requestBytes) return length;
  throw new ClankieError('limit_exceeded', `A frame may be ${limits.requestBytes} bytes.`, { hint: HINT });
}

function parse(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    throw notABrowser('A frame is not JSON.');
  }
}

const notABrowser = (message: string) => new ClankieError('invalid_input', message, { hint: HINT });
