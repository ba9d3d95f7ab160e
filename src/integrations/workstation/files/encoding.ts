import { isUtf8 } from 'node:buffer';
import { ClankieError } from '../../../core/errors.ts';

export const ENCODINGS = ['utf-8', 'utf-16le', 'utf-16be', 'latin1'] as const;

/** `hasStrays` is for UTF-8 with some bytes that are not. */
export type TextFormat = { encoding: (typeof ENCODINGS)[number]; bomBytes: number; hasStrays?: boolean };

export const PLAIN: TextFormat = { encoding: 'utf-8', bomBytes: 0 };

/** As much as Git looks at. */
export const SNIFF_BYTES = 8000;

const SAMPLE_CHARACTERS = 1000;
const STRAY = /([\udc80-\udcff])/u;

const MARKS: [hex: string, encoding: TextFormat['encoding']][] = [
  ['efbbbf', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
];

/** How a file that starts with these bytes is written. Undefined means that it is not text. */
export function detectFormat(bytes: Buffer): TextFormat | undefined {
  const start = bytes.toString('hex', 0, 4);
  const mark = MARKS.find(([hex]) => start.startsWith(hex));
  // UTF-32's mark begins as UTF-16's does.
  if (mark) return start === 'fffe0000' ? undefined : { encoding: mark[1], bomBytes: mark[0].length / 2 };
  return bytes.subarray(0, SNIFF_BYTES).includes(0) ? undefined : PLAIN;
}

export const notText = (path: string) =>
  new ClankieError('unsupported_file', `${path} is binary, or is UTF-16 with no byte order mark.`);

/** What is mostly not UTF-8 is taken for Latin-1. One bad byte does not make a file so. */
export function isLatin(bytes: Buffer): boolean {
  if (isUtf8(bytes)) return false;
  const sample = bytes
    .toString()
    .matchAll(/\P{ASCII}/gu)
    .take(SAMPLE_CHARACTERS);
  return sample.reduce((lead, [character]) => lead + (character === '\ufffd' ? 1 : -1), 0) > 0;
}

/** Whatever the encoding, `encode` gives the same bytes back. */
export function decode(bytes: Buffer): { text: string; format: TextFormat } | undefined {
  const format = detectFormat(bytes);
  if (!format) return undefined;
  const body = bytes.subarray(format.bomBytes);
  if (format.encoding === 'utf-8') {
    if (isLatin(body)) return { text: bytes.toString('latin1'), format: { encoding: 'latin1', bomBytes: 0 } };
    return isUtf8(body)
      ? { text: body.toString(), format }
      : { text: keepStrays(body), format: { ...format, hasStrays: true } };
  }
  if (body.length % 2 === 1) return undefined;
  return { text: (format.encoding === 'utf-16be' ? Buffer.from(body).swap16() : body).toString('utf16le'), format };
}

export function encode(text: string, { encoding, bomBytes, hasStrays }: TextFormat, path: string): Buffer {
  const whole = bomBytes > 0 && !text.startsWith('\ufeff') ? `\ufeff${text}` : text;
  if (encoding === 'utf-8') {
    const pieces = hasStrays ? whole.split(STRAY) : [whole];
    if (pieces.every((piece, at) => at % 2 === 1 || piece.isWellFormed())) {
      return Buffer.concat(pieces.map((piece, at) => Buffer.from(piece, at % 2 === 1 ? 'latin1' : 'utf8')));
    }
    throw new ClankieError('invalid_input', `The new text of ${path} would hold half of a character.`);
  }
  if (encoding === 'utf-16le') return Buffer.from(whole, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(whole, 'utf16le').swap16();
  if (!/[\u0100-\uffff]/.test(whole)) return Buffer.from(whole, 'latin1');
  throw new ClankieError('unsupported_file', `${path} is not UTF-8, and the new text does not fit in Latin-1.`);
}

/** A byte that is not UTF-8 is held as half of a character, which no real text has. Its low byte is the byte. */
const keepStrays = (bytes: Buffer): string =>
  bytes
    .toString('latin1')
    .replace(/[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g, (run) => {
      const sequence = Buffer.from(run, 'latin1');
      return isUtf8(sequence)
        ? sequence.toString()
        : String.fromCharCode(...[...sequence].map((byte) => 0xdc00 + byte));
    });

/** The line end that most of the text's lines have, and whether all do. Undefined if it has none. */
export function lineEndOf(text: string): { end: string; isUniform: boolean } | undefined {
  let [crlf, lf] = [0, 0];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
    if (text[at - 1] === '\r') crlf++;
    else lf++;
  }
  return crlf + lf === 0 ? undefined : { end: crlf > lf ? '\r\n' : '\n', isUniform: crlf === 0 || lf === 0 };
}

export const withLineEnd = (text: string, end: string): string => text.replace(/\r?\n/g, end);
