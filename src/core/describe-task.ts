import { plural } from './text.ts';

type Diffstat = { files: number; additions: number; deletions: number };

export const describeState = ({ state, reason }: { state: string; reason: string | null }): string =>
  reason ? `${state} (${reason})` : state;

export const describeDiffstat = ({ diffstat }: { diffstat: Diffstat | null }): string =>
  diffstat ? `${plural(diffstat.files, 'file')} +${diffstat.additions} -${diffstat.deletions}` : '';
