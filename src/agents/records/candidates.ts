import { posix } from 'node:path';
import type { Host } from '../../hosts/host.ts';
import type { AgentProcess, RecordLocation, RecordReader, RecordSource } from '../kind.ts';

/** A conversation in the run's folder that has been written to since the run began. */
export type Candidate = RecordSource & { createdAt: number; modifiedAt: number };

export const MAX_CANDIDATES = 20;
const MOST_FILES_LOOKED_AT = 300;

export const NOT_FOUND: RecordLocation = Object.freeze({ sources: [], certain: false, watch: [] });

/** Ids come from other programs, and become parts of paths. */
export const isId = (value: unknown): value is string => typeof value === 'string' && /^\w[\w-]{0,99}$/.test(value);

type Circumstances = {
  run: AgentProcess;
  siblings: readonly AgentProcess[];
  /** Whether the run could have begun this conversation itself. */
  couldBegin(first: Candidate): boolean;
  tail: (source: RecordSource) => ReturnType<RecordReader['tail']>;
};

/**
 * Chooses where the records name no process. It is certain only of what a lone agent leaves: conversations that
 * follow one another. Any that overlap mean a second writer, such as an agent outside herdr or one run as a tool.
 */
export async function chooseSource(
  found: Candidate[],
  circumstances: Circumstances,
): Promise<Omit<RecordLocation, 'watch'>> {
  const { run, siblings, couldBegin, tail } = circumstances;
  const neighbours = siblings.filter(({ pid, cwd }) => pid !== run.pid && cwd === run.cwd);
  const taken = new Set(neighbours.map(({ session }) => session?.value));
  const candidates = found
    .filter(({ conversation, path }) => !taken.has(conversation) && !taken.has(path))
    .sort((a, b) => b.modifiedAt - a.modifiedAt);
  const sources = candidates.map(({ conversation, path }) => ({ conversation, path }));
  const [first, previous] = [candidates.at(-1), sources[1]];

  const isAlone = neighbours.every(({ session }) => session);
  const isSuccession = candidates.every(({ createdAt }, at) => createdAt >= (candidates[at + 1]?.modifiedAt ?? 0));
  if (!first || !isAlone || !isSuccession || !couldBegin(first)) return { sources, certain: false };
  const lastStep = previous && (await tail(previous)).steps.findLast(({ type }) => type !== 'usage');
  return lastStep && lastStep.type !== 'ended'
    ? { sources, certain: false }
    : { sources: sources.slice(0, 1), certain: true, isInferred: true };
}

/** The transcripts in a folder that changed since a time, newest first. In a large one, only the last by name. */
export async function listChangedSince(host: Host, folder: string, since: number) {
  const names = (await host.list(folder)).filter((name) => name.endsWith('.jsonl')).sort();
  const files = await Promise.all(
    names.slice(-MOST_FILES_LOOKED_AT).map(async (name) => {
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
