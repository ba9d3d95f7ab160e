import { oneLine } from '../../../core/text.ts';
import { type Hunk, type HunkLine, malformed, type ParsedFilePatch } from './types.ts';

const HEADER = /^\*\*\* (Add|Delete|Update) File: *([^ ].*)/;
const MOVE = /^\*\*\* Move to: *([^ ].*)/;
const NUMBERS = /^-(\d+)(,\d+)? \+\d+(,\d+)? @@/;

/** Reads Codex's envelope. What is around it, such as a code fence or a here-document, is passed over. */
export function parseEnvelope(patch: string): ParsedFilePatch[] {
  const lines = patch.split(/\r?\n/);
  const begin = lines.findIndex((line) => line.trim() === '*** Begin Patch');
  const end = lines.findLastIndex((line) => line.trim() === '*** End Patch');
  if (end < begin) throw malformed('The patch has no "*** End Patch". It may have been cut short.');
  const sections: { verb: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(begin + 1, end)) {
    const [, verb, path] = HEADER.exec(line.trimEnd()) ?? [];
    const section = sections.at(-1);
    if (verb && path) sections.push({ verb, path, body: [] });
    else if (/^\*\*\* (Begin|End) Patch\s*$/.test(line)) continue;
    else if (section) section.body.push(line);
    else if (line.trim()) throw malformed(`"${oneLine(line, 80)}" comes before the first file's header.`);
  }
  return sections.map(({ verb, path, body }) => {
    while (body.at(-1) === '') body.pop();
    if (verb === 'Add') return { to: path, hunks: [{ anchors: [], lines: body.map((line) => toAdded(line, path)) }] };
    if (verb === 'Update') return parseUpdate(path, body);
    if (body.length > 0) throw malformed(`"*** Delete File: ${path}" takes no lines.`);
    return { from: path, hunks: [] };
  });
}

function toAdded(line: string, path: string): HunkLine {
  if (line === '' || line.startsWith('+')) return { sign: '+', text: line.slice(1) };
  throw malformed(`In the new file ${path}, "${oneLine(line, 80)}" does not start with "+".`);
}

function parseUpdate(path: string, body: string[]): ParsedFilePatch {
  const moved = MOVE.exec(body[0]?.trimEnd() ?? '')?.[1];
  const hunks: Hunk[] = [];
  let hunk: Hunk = { anchors: [], lines: [] };
  let blanks = 0;
  const close = () => {
    if (hunk.lines.length === 0) return;
    hunks.push(hunk);
    hunk = { anchors: [], lines: [] };
  };
  for (const line of body.slice(moved ? 1 : 0)) {
    // An empty line is context that has lost its space, unless it only sets two hunks apart.
    if (line === '') {
      blanks++;
      continue;
    }
    const sign = line[0];
    if (sign === ' ' || sign === '+' || sign === '-') {
      for (; blanks > 0 && hunk.lines.length > 0; blanks--) hunk.lines.push({ sign: ' ', text: '' });
      hunk.lines.push({ sign, text: line.slice(1) });
    } else if (line.startsWith('@@')) {
      close();
      const label = line.slice(2).trim();
      const number = NUMBERS.exec(label)?.[1];
      const anchor = label.replace(/@@$/, '').trimEnd();
      if (number) hunk.near = Math.max(Number(number) - 1, 0);
      else if (anchor) hunk.anchors.push(anchor);
    } else if (line.trim() === '*** End of File') {
      hunk.isAtEnd = true;
      close();
    } else if (!line.startsWith('\\ No newline')) {
      throw malformed(`In ${path}, "${oneLine(line, 80)}" does not start with a space, "+", "-" or "@@".`);
    }
    blanks = 0;
  }
  close();
  if (hunks.length === 0 && !moved) throw malformed(`The update of ${path} has no hunk.`);
  return { from: path, to: moved ?? path, hunks };
}
