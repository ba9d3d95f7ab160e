import { statSync } from 'node:fs';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { ClankieError } from '../core/errors.ts';
import { readIfPresent } from '../core/files.ts';
import { limits } from '../core/limits.ts';

/** The settings file as its owner wrote it. `encode` turns edited text back into the file's own encoding. */
export type SettingsDocument = {
  text: string;
  root: Node | undefined;
  encode(text: string): Buffer;
  errorAt(offset: number, problem: string): ClankieError;
};

const ENCODINGS = [
  { mark: [0xef, 0xbb, 0xbf], name: 'utf-8', encode: (text: string) => Buffer.from(`\ufeff${text}`) },
  { mark: [0xff, 0xfe], name: 'utf-16le', encode: (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le') },
  { mark: [0xfe, 0xff], name: 'utf-16be', encode: (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16() },
];
const PLAIN = { name: 'utf-8', encode: (text: string) => Buffer.from(text) };

const SYNTAX_PROBLEMS: Record<string, string> = {
  InvalidSymbol: 'this is not JSON: keys and text go in straight double quotes',
  CommaExpected: 'a comma is missing',
  ColonExpected: 'a colon is missing',
  ValueExpected: 'a value is missing',
  PropertyNameExpected: 'a key in double quotes is missing',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'there is text after the closing }',
  UnexpectedEndOfString: 'a closing quote is missing',
  UnexpectedEndOfComment: 'a comment is not closed',
  InvalidEscapeCharacter: 'a backslash must be written twice',
};

/** Reads JSON with comments and trailing commas. A missing or empty file holds no settings. */
export function readDocument(path: string): SettingsDocument {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > limits.settingsBytes) {
    throw new ClankieError('settings_invalid', `${path} is larger than ${limits.settingsBytes} bytes.`);
  }
  const bytes = readIfPresent(path) ?? Buffer.alloc(0);
  const { name, encode } = ENCODINGS.find(({ mark }) => mark.every((byte, at) => bytes[at] === byte)) ?? PLAIN;
  const text = new TextDecoder(name).decode(bytes);
  const fault = (offset: number, problem: string) => {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    return new ClankieError('settings_invalid', `${path}, line ${line}: ${problem}.`);
  };
  if (!encode(text).equals(bytes)) throw fault(text.indexOf('\ufffd'), 'this is not UTF-8 text');

  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    throw fault(0, 'values are nested too deeply');
  }
  const [error] = errors;
  if (error) throw fault(error.offset, SYNTAX_PROBLEMS[printParseErrorCode(error.error)] ?? 'this is not valid JSON');
  if (root && root.type !== 'object') throw fault(root.offset, 'the settings must be one object, in { }');
  return { text, root, encode, errorAt: fault };
}
