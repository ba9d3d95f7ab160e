import { ClankieError } from '../../../core/errors.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import { decode, decodeIfText, encode, lineEndOf, withLineEnd } from './encoding.ts';
import { type FileChange, notFound, takeSnapshot } from './snapshot.ts';

const PLACES_SHOWN = 10;

/** Replaces the one place that has the old text. LF and CRLF count as the same, and the file keeps its own. */
export function draftEdit(target: ResolvedPath, oldText: string, newText: string) {
  const before = takeSnapshot(target);
  if (!before) throw notFound(target);
  const { text, format } = decode(before.bytes, target.path);
  const [start, end] = findOnce(text, oldText, target.path);
  const lineEnd = lineEndOf(text.slice(start, end)) ?? lineEndOf(text);
  const replacement = lineEnd ? withLineEnd(newText, lineEnd.end) : newText;
  const bytes = encode(text.slice(0, start) + replacement + text.slice(end), format, target.path);
  return {
    changes: [{ target, before, after: { bytes } }],
    result: { path: target.path, replaced: 1, bytes_before: before.bytes.length, bytes_after: bytes.length },
  };
}

/** A text file that is replaced keeps its encoding and its byte order mark, and its line ends if they are all alike. */
export function draftWrite(target: ResolvedPath, content: string) {
  const before = takeSnapshot(target);
  const { text, format } = decodeIfText(before?.bytes);
  const lineEnd = lineEndOf(text);
  const bytes = encode(lineEnd?.isUniform ? withLineEnd(content, lineEnd.end) : content, format, target.path);
  const change: FileChange = { target, before, after: { bytes } };
  return { change, result: { path: target.path, created: !before, overwritten: !!before, bytes: bytes.length } };
}

function findOnce(text: string, sought: string, path: string): [start: number, end: number] {
  const [plain, needle] = [withLineEnd(text, '\n'), withLineEnd(sought, '\n')];
  const places: number[] = [];
  for (let at = plain.indexOf(needle); at >= 0 && places.length < PLACES_SHOWN; at = plain.indexOf(needle, at + 1)) {
    places.push(at);
  }
  const [first] = places;
  if (first === undefined) throw new ClankieError('old_string_not_found', `old_string is not in ${path}.`);
  if (places.length > 1) {
    const lines = places.map((at) => plain.slice(0, at).split('\n').length);
    throw new ClankieError('old_string_not_unique', `old_string is in ${path} more than once.`, { lines });
  }
  return [restoreOffset(text, first), restoreOffset(text, first + needle.length)];
}

/** Maps an offset in the text without its CRs to the text with them. */
function restoreOffset(text: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = text.indexOf('\r\n'); at >= 0 && at < offset; at = text.indexOf('\r\n', at + 2)) offset++;
  return offset;
}
