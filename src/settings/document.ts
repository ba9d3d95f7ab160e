import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { ClankieError } from '../core/errors.ts';
import { readIfPresent } from '../core/files.ts';
import { limits } from '../core/limits.ts';

export type SettingsDocument = {
  text: string;
  root: Node | undefined;
  hasBom: boolean;
  errorAt(offset: number, problem: string): ClankieError;
};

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
  const text = legacyHookDecode(bytes);
  const errorAt = (offset: number, problem: string) => {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    return new ClankieError('settings_invalid', `${path}, line ${line}: ${problem}.`);
  };
  if (text.includes('\ufffd') && !isUtf8(bytes)) throw errorAt(text.indexOf('\ufffd'), 'this is not UTF-8 text');

  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    throw errorAt(0, 'values are nested too deeply');
  }
  const [error] = errors;
  if (error) throw errorAt(error.offset, SYNTAX_PROBLEMS[printParseErrorCode(error.error)] ?? 'this is not valid JSON');
  if (root && root.type !== 'object') throw errorAt(root.offset, 'the settings must be one object, in { }');
  return { text, root, hasBom: getBOMEncoding(bytes) !== null, errorAt };
}
