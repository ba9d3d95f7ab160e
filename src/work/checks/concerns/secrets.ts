import { extname } from 'node:path';
import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { isSecret } from '../../../core/secret-paths.ts';

// This module is imported only when there is something to scan.

// It would keep a mark for each rule and file, for as long as the service runs.
secretLintProfiler.setEnabled(false);

// Without the rule for `secretlint-disable` comments, which the agent could write.
const config = {
  rules: rules.filter(({ meta }) => !meta.id.endsWith('filter-comments')).map((rule) => ({ id: rule.meta.id, rule })),
};

// secretlint knows the keys of named providers. These find a value by the name that it is given.
const NAME =
  '(?:(?:api|access|private|signing|encryption|master)[_-]?key|secret|token|passw(?:or)?d|passphrase)(?:_?(?:key|id|base))?';
const ASSIGNMENT = new RegExp(
  `${NAME}(?:\\\\?["']\\]?|: ?[a-z]{3,6}(?= =))?[ \\t]{0,20}(?::=|=>|[:=])[ \\t]{0,20}(["'\`]?)([^\\s"'\`]{8,500})(?=\\1(?:[\\s,;)}]|$))`,
  'dgi',
);
const VARIABLE = /^[ \t]*(?:export +)?(\w+) *= *["']?([^\s"']{8,500})/dgm;
// A token in a header, and a password in an address with no user, as Redis has it.
const UNNAMED = /(?:\bBearer +|\b[a-z]{3,12}:\/\/:)([\w+/=.~-]{16,2000})/dgi;
const PLACEHOLDER = /example|sample|dummy|placeholder|change.?me|your[_-]|xxxx|redacted|^[$<{%(/]|^\d+$|^https?:/i;

const STOCK_LOGIN = /^[\w+:]+:\/\/[^:@/]*:(pass|passwd|password|secret|postgres|root|test|guest)@/i;

export type SecretMatch = { start: number; end: number; what: string };

/** Values that are surely secret, each with the words that say what it is. */
type KnownSecrets = Map<string, string>;

export async function findSecrets(content: string, path: string, known: KnownSecrets = new Map()) {
  // The rule for this ending would read a file of that name from the disk.
  const ext = extname(path).replace('.p12', '');
  const source = { content, filePath: path, ext, contentType: 'text' as const };
  const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
  const real = messages.filter(({ range }) => !STOCK_LOGIN.test(content.slice(...range)));
  const found: SecretMatch[] = real.map(({ range: [start, end], ruleId }) => ({
    start,
    end,
    what: `It looks like a secret (${ruleId.replace(/.*secretlint-rule-/, '')}).`,
  }));
  for (const [value, what] of known) {
    for (let start = content.indexOf(value); start >= 0; start = content.indexOf(value, start + value.length))
      found.push({ start, end: start + value.length, what });
  }
  const isForSecrets = isSecret(`/${path}`);
  function add([start, end]: [number, number] = [0, 0]): void {
    found.push({ start, end, what: 'It looks like a key or a password.' });
  }
  for (const { 1: quote, 2: value = '', index, indices } of content.matchAll(ASSIGNMENT)) {
    const isPublic = /public_?key_?$/i.test(content.slice(Math.max(index - 12, 0), index));
    const isKey = looksRandom(value) && !isPublic && (quote || !isIdentifier(value));
    if (!PLACEHOLDER.test(value) && (isForSecrets || isKey)) add(indices?.[2]);
  }
  for (const { 1: value = '', indices } of content.matchAll(UNNAMED))
    if (!PLACEHOLDER.test(value) && looksRandom(value)) add(indices?.[1]);
  // In a file such as `.env`, a key may have any name.
  for (const { 1: name = '', 2: value = '', indices } of isForSecrets ? content.matchAll(VARIABLE) : []) {
    if (isSecretVariable(name, value) || (looksRandom(value) && !/public|publishable|_id$/i.test(name)))
      add(indices?.[2]);
  }
  return found;
}

/** Whether a variable of a `.env` file holds something that would be recognised elsewhere, and should not be there. */
export function isSecretVariable(name: string, value: string): boolean {
  if (PLACEHOLDER.test(value) || /public|publishable/i.test(name)) return false;
  // A plain word, such as "postgres", is all over the code.
  const isDistinct = value.length >= 16 || (value.length >= 8 && /[^a-z_-]/i.test(value));
  return isDistinct && new RegExp(`(${NAME}|_key|_pass|_pwd|_pat)$`, 'i').test(name);
}

export async function redactSecrets(text: string, known?: KnownSecrets): Promise<string> {
  const values = (await findSecrets(text, 'text', known)).map(({ start, end }) => text.slice(start, end));
  return values.reduce((rest, value) => rest.replaceAll(value, '[secret]'), text);
}

/** A name in code, such as `oauth2AccessTokenV2`: two capitalised words in a row are rare in a random string. */
const isIdentifier = (value: string): boolean =>
  /([A-Z][a-z]{2,}){2}/.test(value) && !/[+/=~-]/.test(value) && value.length < 32;

function looksRandom(value: string): boolean {
  if (!/^[\w+/=.~-]{16,}$/.test(value)) return false;
  const isMixed = (run: string) => /\d.*\d/.test(run) && /[a-z]/i.test(run) && new Set(run).size >= 8;
  return value.split(/[_.-]/).some((run) => run.length >= 12 && isMixed(run));
}
