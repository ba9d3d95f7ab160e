import { useMemo, useState } from 'preact/hooks';
import { escapeControls, plural } from '../../src/core/text.ts';
import { useQuery } from '../state/use-query.ts';
import { Loading } from './common.tsx';
import { type DiffLine, type FileDiff, readPatch } from './patch.ts';
import { Counts } from './rows.tsx';

const LINES_AT_A_TIME = 400;
const OPEN_FILES = 10;
const SIGNS = { added: '+', removed: '−', same: '', note: '' };

export function Diff({ id, version }: { id: string; version: string }) {
  const { data, failure } = useQuery('task.diff', { id }, [], version);
  const files = useMemo(() => readPatch(data?.diff ?? ''), [data?.diff]);
  if (!data) return <Loading failure={failure} />;
  return (
    <>
      {files.map((file, at) => (
        <File key={file.path} file={file} startsOpen={at < OPEN_FILES} />
      ))}
      {files.length === 0 && !data.withheld && <p class="note">Nothing has changed.</p>}
      {data.withheld > 0 && <p class="problem">Left out, as it may hold secrets: {plural(data.withheld, 'file')}.</p>}
      {data.truncated && <p class="problem">The diff is too long, and is cut here. Its branch has the rest.</p>}
    </>
  );
}

function File({ file, startsOpen }: { file: FileDiff; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  const rows = useMemo(() => isOpen && file.lines.slice(0, shown).map(drawLine), [file, isOpen, shown]);
  return (
    <details class="file" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span class="path">{escapeControls(file.path)}</span>
        <Counts {...file} />
      </summary>
      <div class="lines">{rows}</div>
      {file.lines.length > shown && (
        <button type="button" class="link more" onClick={() => setShown(shown * 2)}>
          Show more ({plural(file.lines.length - shown, 'line')} left)
        </button>
      )}
    </details>
  );
}

const drawLine = ({ kind, number, text }: DiffLine) => (
  <div class={`line is-${kind}`}>
    <span class="number" aria-hidden="true">
      {number}
    </span>
    <span class="sign">{SIGNS[kind]}</span>
    <span>{escapeControls(text.replace(/\r$/, ''))}</span>
  </div>
);
