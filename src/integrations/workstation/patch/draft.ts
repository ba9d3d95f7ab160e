import { relative } from 'node:path';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import { plural } from '../../../core/text.ts';
import { decode, encode, notText } from '../files/encoding.ts';
import { type FileChange, type FileContent, takeSnapshot } from '../files/snapshot.ts';
import type { PathPolicy } from '../roots/path-policy.ts';
import { isWithin, readLink } from '../roots/paths.ts';
import { applyHunks } from './apply.ts';
import { PatchBudget } from './budget.ts';
import { parseEnvelope } from './envelope.ts';
import { malformed, type ParsedFilePatch } from './shapes.ts';
import { parseUnified } from './unified.ts';

/** Works out in memory what a patch makes of each file, so that any fault in it is found before one is touched. */
export async function draftPatch(fence: PathPolicy, root: string, patch: string) {
  const base = await fence.resolveFolder(root);
  const files = parse(patch);
  const drafts = new Map<string, FileChange>();
  const effort = new PatchBudget();
  let heldBytes = 0;

  const open = async (name: string, isLeaving = false): Promise<FileChange> => {
    const spot = await fence.resolveForWrite(name, base.path);
    if (!isWithin(base.real, spot.real)) throw malformed(`${name} is not inside ${base.path}.`);
    if (isLeaving && readLink(spot.path)) throw malformed(`${name} is a link, which a patch cannot move or delete.`);
    const known = drafts.get(spot.real);
    if (known) return known;
    const before = takeSnapshot(spot);
    heldBytes += before?.bytes.length ?? 0;
    if (heldBytes > limits.editBytes) {
      throw new ClankieError('limit_exceeded', `The files of one patch may have ${limits.editBytes} bytes in all.`);
    }
    const draft = { spot, before, after: before && { bytes: before.bytes, mode: before.facts.mode } };
    drafts.set(spot.real, draft);
    return draft;
  };

  const tally = { additions: 0, removals: 0 };
  for (const file of files) {
    const { from, to, isCopy, hunks } = file;
    const source = from === undefined ? undefined : await open(from, from !== to && !isCopy);
    const target = to === undefined ? undefined : await open(to);
    if (source && !source.after) throw malformed(`${from} does not exist.`);
    if (target?.after && target !== source) throw malformed(`${to} exists already.`);
    // Git gives a copy's hunks against the file as it was before the patch.
    const old = isCopy && source?.before ? { ...source.after, bytes: source.before.bytes } : source?.after;
    const content = patchContent(old, file, effort);
    if (!target && hunks.length > 0 && decode(content.bytes)?.text) {
      throw new ClankieError('patch_context_not_found', `${from} has lines that the patch which deletes it does not.`);
    }
    if (source && !isCopy) source.after = undefined;
    if (target) target.after = content;

    const signs = hunks.flatMap(({ lines }) => lines.map(({ sign }) => sign));
    tally.additions += signs.filter((sign) => sign === '+').length;
    tally.removals += !target && old ? countLines(old) : signs.filter((sign) => sign === '-').length;
  }

  const changes = [...drafts.values()].filter(isChanged);
  const summary = `${plural(changes.length, 'file')} changed, +${tally.additions} -${tally.removals}`;
  const affected_files = changes.map(({ spot }) => relative(base.real, spot.real));
  return { changes, result: { summary, affected_files, ...tally } };
}

function parse(patch: string): ParsedFilePatch[] {
  // A diff may well hold the envelope's first line as content.
  const isEnvelope = /^[ \t]*(\*\*\* Begin Patch\s*$|--- |diff --git )/m.exec(patch)?.[1]?.startsWith('*');
  const files = isEnvelope ? parseEnvelope(patch) : parseUnified(patch);
  if (files.length === 0)
    throw malformed('The patch names no file. Give a "*** Begin Patch" envelope or a unified diff.');
  if (files.length <= limits.patchFiles) return files;
  throw new ClankieError('limit_exceeded', `A patch may change ${limits.patchFiles} files.`);
}

function patchContent(
  old: FileContent | undefined,
  { from, to, hunks, isExecutable }: ParsedFilePatch,
  effort: PatchBudget,
): FileContent {
  const name = (from ?? to) as string;
  const { bytes = Buffer.alloc(0), mode: oldMode } = old ?? {};
  const mode = withExecutable(oldMode, isExecutable);
  if (hunks.length === 0) return { bytes, mode };
  const decoded = decode(bytes);
  if (!decoded) throw notText(name);
  return { bytes: encode(applyHunks(decoded.text, hunks, name, effort), decoded.format, name), mode };
}

/** Whoever may read the file may run it, as Git has it. */
function withExecutable(mode: number | undefined, isExecutable: boolean | undefined): number | undefined {
  if (isExecutable) return mode === undefined ? 0o755 : mode | ((mode & 0o444) >> 2);
  return isExecutable === false && mode !== undefined ? mode & ~0o111 : mode;
}

function countLines({ bytes }: FileContent): number {
  const text = decode(bytes)?.text;
  return text ? text.replace(/\n$/, '').split('\n').length : 0;
}

const isChanged = ({ before, after }: FileChange) =>
  before && after
    ? !before.bytes.equals(after.bytes) || before.facts.mode !== (after.mode ?? before.facts.mode)
    : !!(before ?? after);
