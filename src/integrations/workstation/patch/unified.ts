import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from 'diff';
import { messageOf } from '../../../core/errors.ts';
import { oneLine } from '../../../core/text.ts';
import { type Hunk, type HunkLine, malformed, type ParsedFilePatch } from './types.ts';

const NOTHING = '/dev/null';
const ADVICE = 'A hunk that starts with a bare "@@" needs no counts.';
// A header, and the lines up to the next header or file.
const HUNK = /(?<=^|\n)@@([^\n]*)((?:\n(?!--- [^\n]*\n\+\+\+ )(?:[ +\\-][^\n]*|(?=\n)))*)/g;

export function parseUnified(patch: string): ParsedFilePatch[] {
  // CRs on the headers too were added in transit. CRs on content alone are the file's.
  const hasStrayCrs = /^(@@|diff --git ).*\r$/m.test(patch) && !/(^|[^\r])\n/.test(patch);
  const { text, labels } = numberHunks(hasStrayCrs ? patch.replaceAll('\r\n', '\n') : patch);
  if (/^(GIT binary patch|Binary files .* differ)$/m.test(text)) throw malformed('A binary file cannot be patched.');
  let files: StructuredPatch[];
  try {
    files = parsePatch(text).filter(({ oldFileName, hunks, isGit }) => oldFileName || hunks.length > 0 || isGit);
  } catch (error) {
    throw malformed(`The diff cannot be read: ${oneLine(messageOf(error), 200)}. ${ADVICE}`);
  }
  // If a hunk's count is too low, the parser takes the remaining lines for a comment, and they would be lost.
  const parsed = files.flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines));
  const start = text.search(/^(@@|\+\+\+)\s/m);
  if (start >= 0 && countChanges(text.slice(start).split('\n')) !== countChanges(parsed)) {
    throw malformed(`Some changed lines are in no hunk, or a hunk has more lines than its header says. ${ADVICE}`);
  }
  return files.map((file) => toFilePatch(file, labels));
}

/**
 * Models often write a bare `@@`, whose hunk the parser would pass over. Each gets its counts here. `labels` has an entry
 * for every hunk: the text after a bare header, or undefined if the header gave a line.
 */
function numberHunks(patch: string): { text: string; labels: (string | undefined)[] } {
  const labels: (string | undefined)[] = [];
  const text = patch.replace(HUNK, (whole, header: string, body: string) => {
    const isNumbered = /^ -\d+(,\d+)? \+\d+(,\d+)? @@/.test(header);
    labels.push(isNumbered ? undefined : header.replace(/^[\s.…]*$|^[\s.…]*@@|@@\s*$/g, '').trim());
    if (isNumbered) return whole;
    const trimmed = body.replace(/(?<!\n)\n+$/, '');
    const lines = trimmed.split('\n').slice(1);
    const count = (without: string) => lines.filter((line) => line[0] !== without && line[0] !== '\\').length;
    return `@@ -1,${count('+')} +1,${count('-')} @@${body}`;
  });
  return { text, labels };
}

const countChanges = (lines: string[]) => lines.filter((line) => /^(?!\+\+\+\s|---(\s|$)|-- $)[+-]/.test(line)).length;

function toFilePatch(file: StructuredPatch, labels: (string | undefined)[]): ParsedFilePatch {
  const { oldFileName: old, newFileName: fresh, oldMode, newMode } = file;
  if (!old || !fresh) throw malformed('A hunk has no "---" and "+++" lines to name its file.');
  if ([oldMode, newMode].some((mode) => mode && !mode.startsWith('100'))) {
    throw malformed(`${fresh} is a link or a submodule, which a patch cannot change.`);
  }
  if (file.hunks.length === 0 && !(file.isCreate || file.isDelete || file.isRename || file.isCopy || newMode)) {
    throw malformed(`The diff of ${fresh} has no hunk. It may have been cut short.`);
  }
  const hasPrefixes = (old === NOTHING || old.startsWith('a/')) && (fresh === NOTHING || fresh.startsWith('b/'));
  const bare = (name: string) => (hasPrefixes ? name.slice(2) : name);
  const to = file.isDelete || fresh === NOTHING ? undefined : bare(fresh);
  // Two names without a rename header, as in `diff -u file.orig file`, mean the second.
  const source = file.isRename || file.isCopy ? bare(old) : (to ?? bare(old));
  const isExact = file.hunks.some(({ lines }) => lines.some((line) => line.endsWith('\r')));
  return {
    from: file.isCreate || old === NOTHING ? undefined : source,
    to,
    hunks: file.hunks.map((hunk) => toHunk(hunk, isExact, labels.shift())),
    isCopy: file.isCopy,
    isExecutable: newMode ? newMode === '100755' : undefined,
  };
}

function toHunk({ oldStart, lines }: StructuredPatchHunk, isExact: boolean, label: string | undefined): Hunk {
  const near = label === undefined ? Math.max(oldStart - 1, 0) : undefined;
  const hunk: Hunk = { anchors: label ? [label] : [], lines: [], near };
  for (const line of lines) {
    if (line.startsWith('\\')) {
      hunk.isAtEnd = true;
      hunk.endsInNewline = hunk.endsInNewline !== false && hunk.lines.at(-1)?.sign === '-';
    } else {
      const end = isExact ? (line.endsWith('\r') ? '\r\n' : '\n') : undefined;
      hunk.lines.push({ sign: (line[0] ?? ' ') as HunkLine['sign'], text: line.slice(1).replace(/\r$/, ''), end });
    }
  }
  return hunk;
}
