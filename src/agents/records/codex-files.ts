import { posix } from 'node:path';
import type { Host } from '../../hosts/host.ts';
import type { RecordLocation, RecordSource } from '../kind.ts';
import type { Candidate, Locate } from './candidates.ts';
import { chooseSource, isId, listChangedSince, NOT_FOUND, neighboursOf, optionOf } from './candidates.ts';
import { fieldsOf, readHeader, timeOf } from './json.ts';

// A thread that is rewound goes on in a new file, whose name has an id of its own after the thread's.
const ROLLOUT = /\/rollout-[\dT-]{19}-([\da-z-]+)(?:_([\w-]+))?\.jsonl$/;
const LOCK = /\/thread-writer-locks\/(\w[\w-]*)\.lock$/;
// The first line holds the whole system prompt.
const HEADER_BYTES = 256_000;
const DAY_MS = 86_400_000;
const MAX_DAYS = 14;
const MAX_DAYS_SINCE_REWIND = 366;

type Rollout = Candidate & { cwd: unknown };

/** Codex holds its rollouts (transcripts) open. If its daemon does instead, they are found by id or by folder. */
export const locate: Locate = async (host, run, siblings, tail) => {
  const facts = await host.process(run.pid, ['CODEX_HOME']);
  if (!facts) return NOT_FOUND;
  const home = posix.resolve(run.cwd, facts.environment.CODEX_HOME ?? posix.join(facts.home, '.codex'));
  const sessions = posix.join(home, 'sessions');
  const open = await host.openFiles(run.pid);
  if (open.some((path) => ROLLOUT.test(path) || LOCK.test(path))) return locateOpen(host, home, open);

  const cwd = posix.resolve(run.cwd, optionOf(run.argv, '-C', '--cd') ?? '.');
  const today = daysAround(sessions, Date.now());
  const resumed = await findById(host, sessions, optionOf(run.argv, 'resume'));
  const isResumed = ({ conversation }: Candidate) => conversation === resumed?.conversation;
  const fits = (found: Rollout) => found.cwd === cwd || isResumed(found);
  // The daemon's hooks report every pane's thread on the pane that started it, so a neighbour's could be named here.
  const isAlone = neighboursOf(run, siblings).length === 0;
  const named = isAlone ? await findById(host, sessions, run.session?.value) : undefined;
  if (named && fits(named)) return { sources: [sourceOf(named)], certain: true, watch: [named.path, ...today] };

  const days = daysAround(sessions, Math.max(facts.startedAt, Date.now() - MAX_DAYS * DAY_MS), Date.now());
  const changed = await Promise.all(days.map((day) => listChangedSince(host, day, facts.startedAt)));
  const paths = new Set([...changed.flat(), ...(resumed ? [resumed] : [])].map(({ path }) => path));
  const candidates = (await describe(host, [...paths])).filter(fits);
  // For the same reason, a neighbour's reported session rules nothing out.
  const others = siblings.map((other) => ({ ...other, session: null }));
  const couldBegin = (first: Candidate) => first.createdAt >= facts.startedAt || isResumed(first);
  const chosen = await chooseSource(candidates, { host, run, siblings: others, couldBegin, tail });
  return { ...chosen, watch: [...today, ...chosen.sources.map(({ path }) => path)] };
};

/** After `/new` the old rollout stays open, and until the next prompt the new conversation has only its lock. */
async function locateOpen(host: Host, home: string, open: string[]): Promise<RecordLocation> {
  const paths = open.filter((path) => ROLLOUT.test(path));
  const rollouts = (await describe(host, paths)).sort((a, b) => b.modifiedAt - a.modifiedAt);
  const locks = open.filter((path) => LOCK.test(path));
  const unwritten = locks.filter((lock) => !paths.some((path) => idIn(path, ROLLOUT) === idIn(lock, LOCK)));
  const lockedAt = await Promise.all(unwritten.map(async (lock) => (await host.stat(lock))?.modifiedAt ?? 0));
  const [latest] = rollouts;
  const watch = [posix.join(home, 'thread-writer-locks'), ...paths];
  const days = daysAround(posix.join(home, 'sessions'), Date.now());
  if (!latest || lockedAt.some((at) => at > latest.modifiedAt)) {
    // The rollout will be filed under the day on which the conversation began.
    const begun = lockedAt.flatMap((at) => daysAround(posix.join(home, 'sessions'), at));
    return { sources: [], certain: false, watch: [...new Set([...watch, ...days, ...begun])] };
  }
  const areAllWritten = locks.length > 0 && unwritten.length === 0;
  return { sources: [sourceOf(latest)], certain: true, watch: areAllWritten ? watch : [...watch, ...days] };
}

const idIn = (path: string, pattern: RegExp) => pattern.exec(path)?.[1];

const sourceOf = ({ conversation, path }: RecordSource): RecordSource => ({ conversation, path });

/** Ids are version 7 UUIDs, which begin with the time at which they were made. */
const timeIn = (id: string) =>
  /^[\da-f]{8}-[\da-f]{4}-7/.test(id) ? Number.parseInt(id.replace('-', '').slice(0, 12), 16) : undefined;

/** Each thread's present file: the one from its last rewind, if it has had one. */
function latestOf(paths: string[]): string[] {
  const rewindOf = (path: string) => ROLLOUT.exec(path)?.[2] ?? '';
  const inOrder = paths.toSorted((a, b) => rewindOf(a).localeCompare(rewindOf(b), 'en'));
  return [...new Map(inOrder.map((path) => [idIn(path, ROLLOUT), path])).values()];
}

/** Keeps interactive rollouts only: a subagent's `source` is an object, and that of `codex exec` is "exec". */
async function describe(host: Host, paths: string[]): Promise<Rollout[]> {
  const found = [];
  for (const path of latestOf(paths)) {
    const [facts, header] = await Promise.all([host.stat(path), readHeader(host, path, HEADER_BYTES)]);
    const { cwd, source, timestamp } = fieldsOf(header.payload);
    const [, conversation, rewind] = ROLLOUT.exec(path) ?? [];
    if (!facts || !conversation || !header.payload || typeof source === 'object' || source === 'exec') continue;
    const createdAt = (rewind && timeIn(conversation)) || timeOf(timestamp);
    found.push({ conversation, path, cwd, createdAt, modifiedAt: facts.modifiedAt });
  }
  return found;
}

/** A thread is filed under the day on which it began, or on which it was last rewound. */
async function findById(host: Host, sessions: string, id: string | undefined): Promise<Rollout | undefined> {
  const begun = isId(id) ? timeIn(id) : undefined;
  if (begun === undefined) return undefined;
  const since = Math.max(begun, Date.now() - MAX_DAYS_SINCE_REWIND * DAY_MS);
  const paths = [];
  for (const day of new Set([...daysAround(sessions, begun), ...daysAround(sessions, since, Date.now())])) {
    paths.push(...(await host.list(day)).map((name) => posix.join(day, name)));
  }
  const own = paths.filter((path) => idIn(path, ROLLOUT) === id);
  return (await describe(host, own))[0];
}

/** The folders for a span of time, and a day either side, since Codex files by a local date that is not known here. */
function daysAround(sessions: string, from: number, to = from): string[] {
  const days = [];
  for (let day = Math.floor(from / DAY_MS) - 1; day <= to / DAY_MS + 1; day++) {
    days.push(posix.join(sessions, ...new Date(day * DAY_MS).toISOString().slice(0, 10).split('-')));
  }
  return days;
}
