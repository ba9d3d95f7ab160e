import { posix } from 'node:path';
import type { Host } from '../../hosts/host.ts';
import type { AgentProcess, RecordLocation, RecordReader, RecordSource } from '../kind.ts';

/** A conversation in the run's folder that has been written to since the run began. */
export type Candidate = RecordSource & { createdAt: number; modifiedAt: number };

export const MAX_CANDIDATES = 20;
const MAX_FILES_LOOKED_AT = 300;

export const NOT_FOUND: RecordLocation = Object.freeze({ sources: [], certain: false, watch: [] });

/** Ids come from other programs, and become parts of paths. */
export const isId = (value: unknown): value is string => typeof value === 'string' && /^\w[\w-]{0,99}$/.test(value);

export const neighboursOf = (run: AgentProcess, siblings: readonly AgentProcess[]) =>
  siblings.filter(({ pid, cwd }) => pid !== run.pid && cwd === run.cwd);

/** `RecordReader.locate`, given the same reader's `tail`. */
export type Locate = (
  ...args: [...Parameters<RecordReader['locate']>, tail: RecordReader['tail']]
) => Promise<RecordLocation>;

type ChoiceContext = {
  host: Host;
  run: AgentProcess;
  siblings: readonly AgentProcess[];
  tail: RecordReader['tail'];
  /** Whether the run could have begun this conversation itself. */
  couldBegin(first: Candidate): boolean;
};

/**
 * Chooses a source when the records name no process. The choice is certain only if the conversations follow one
 * another. An overlap means a second writer, such as an agent outside herdr or one run as a tool.
 */
export async function chooseSource(found: Candidate[], context: ChoiceContext): Promise<Omit<RecordLocation, 'watch'>> {
  const { host, run, siblings, couldBegin, tail } = context;
  const neighbours = neighboursOf(run, siblings);
  const taken = new Set(neighbours.map(({ session }) => session?.value));
  const candidates = found
    .filter(({ conversation, path }) => !taken.has(conversation) && !taken.has(path))
    .sort((a, b) => b.modifiedAt - a.modifiedAt);
  const sources = candidates.map(({ conversation, path }) => ({ conversation, path }));
  const [first, previous] = [candidates.at(-1), sources[1]];

  const isAlone = neighbours.every(({ session }) => session);
  const isSuccession = candidates.every(({ createdAt }, at) => createdAt >= (candidates[at + 1]?.modifiedAt ?? 0));
  if (!first || !isAlone || !isSuccession || !couldBegin(first)) return { sources, certain: false };
  const lastStep = previous && (await tail(host, previous)).steps.findLast(({ type }) => type !== 'usage');
  return lastStep && lastStep.type !== 'ended'
    ? { sources, certain: false }
    : { sources: sources.slice(0, 1), certain: true, isInferred: true };
}

/** A folder's recently changed transcripts, newest first. In a large folder only the last names are checked. */
export async function listChangedSince(host: Host, folder: string, since: number) {
  const names = (await host.list(folder)).filter((name) => name.endsWith('.jsonl')).sort();
  const files = await Promise.all(
    names.slice(-MAX_FILES_LOOKED_AT).map(async (name) => {
      const path = posix.join(folder, name);
      return { path, modifiedAt: (await host.stat(path))?.modifiedAt ?? -1 };
    }),
  );
  const changed = files.filter(({ modifiedAt }) => modifiedAt >= since);
  return changed.sort((a, b) => b.modifiedAt - a.modifiedAt).slice(0, MAX_CANDIDATES);
}

/** The value of an option, written as `--name value` or `--name=value`. */
export function optionOf(argv: readonly string[], ...names: string[]): string | undefined {
  const words = argv.flatMap((word) => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const at = words.findIndex((word) => names.includes(word));
  return at < 0 ? undefined : words[at + 1];
}
