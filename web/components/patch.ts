export type DiffLine = { kind: 'added' | 'removed' | 'same' | 'note'; number?: number; text: string };
export type FileDiff = { path: string; additions: number; deletions: number; lines: DiffLine[] };

const KINDS: Record<string, DiffLine['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' };

/** Reads Git's patch, which may be cut anywhere: the `diff` package refuses a hunk that ends early. */
export function readPatch(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let at: { before: number; after: number } | undefined;
  for (const text of patch.split('\n')) {
    if (text.startsWith('diff --git ')) {
      files.push({ path: readPath(text), additions: 0, deletions: 0, lines: [] });
      at = undefined;
      continue;
    }
    const file = files.at(-1);
    if (!file || !text) continue;
    const hunk = /^@@ -(\d+)\S* \+(\d+)\S* @@(.*)/s.exec(text);
    const kind = at && KINDS[text.charAt(0)];
    if (hunk) {
      at = { before: Number(hunk[1]), after: Number(hunk[2]) };
      if (at.after > 1) file.lines.push({ kind: 'note', text: `⋯${hunk[3]}` });
    } else if (at && kind) {
      file.lines.push({ kind, number: kind === 'removed' ? at.before : at.after, text: text.slice(1) });
      if (kind !== 'added') at.before++;
      if (kind !== 'removed') at.after++;
      if (kind === 'added') file.additions++;
      if (kind === 'removed') file.deletions++;
    } else if (!/^(index|---|\+\+\+) /.test(text)) file.lines.push({ kind: 'note', text });
  }
  return files;
}

function readPath(header: string): string {
  const paths = header.slice('diff --git '.length);
  // A name may hold " b/" itself. Unless the file was renamed, it is the second half.
  const path = /^"?a\/(.*?)"? "?b\/\1"?$/s.exec(paths)?.[1] ?? / "?b\/(.*?)"?$/s.exec(paths)?.[1] ?? paths;
  // Git writes the bytes of a name that is not ASCII in octal.
  return path.replace(/(?:\\[0-7]{3})+/g, (run) =>
    new TextDecoder().decode(Uint8Array.from(run.split('\\').slice(1), (byte) => Number.parseInt(byte, 8))),
  );
}
