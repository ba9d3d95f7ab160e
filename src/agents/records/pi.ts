import { posix } from 'node:path';
import type { Host, ProcessFacts } from '../../hosts/host.ts';
import type { Location, RecordReader, Run, Step } from '../kind.ts';
import { type Candidate, changedSince, chooseAmong, NOWHERE, optionOf } from './candidates.ts';
import { ended, type Fields, failed, fieldsOf, readHeader, readJson, stringOf, textIn, timeOf, used } from './json.ts';
import { normalise } from './normalise.ts';
import { type Line, transcriptReader } from './transcript.ts';

// pi dates its first conversation as it starts, though it writes the file only at the first prompt.
const LONGEST_START_MS = 60_000;

export const piRecords: RecordReader = { ...transcriptReader(parsePiEntry), locate, normalise };

export function parsePiEntry(entry: Fields, { offset }: Line): Step[] | undefined {
  if (typeof entry.type !== 'string' || typeof entry.id !== 'string' || !entry.timestamp) return undefined;
  const at = timeOf(entry.timestamp);
  // Compactions and summaries have a cost too.
  if (entry.type !== 'message') return usageOf(entry);
  const message = fieldsOf(entry.message);
  if (message.role === 'user')
    return [{ type: 'prompt', id: entry.id || `${offset}`, at, text: textIn(message.content) }];
  if (message.role === 'assistant') return [...usageOf(message), stepOf(message, at)];
  return message.role === 'toolResult' ? [...usageOf(message), { type: 'progress', at }] : [];
}

function stepOf({ stopReason, content, errorMessage }: Fields, at: number): Step {
  const answer = textIn(content);
  switch (stopReason) {
    case 'stop':
      return ended(at, 'finished', { answer });
    // Cut short by the limit on output. pi may compact and go on.
    case 'length':
      return ended(at, 'finished', { answer, provisional: true });
    case 'aborted':
      return ended(at, 'interrupted', { answer });
    case 'error':
      return failed(at, stringOf(errorMessage), { provisional: true });
    default:
      return { type: 'progress', at };
  }
}

function usageOf({ usage }: Fields): Step[] {
  const { input, output, cacheRead, cacheWrite, cost } = fieldsOf(usage);
  return used({ input, output, cache_read: cacheRead, cache_write: cacheWrite }, fieldsOf(cost).total);
}

async function locate(host: Host, run: Run, siblings: readonly Run[]): Promise<Location> {
  if (run.session?.kind !== 'path') return locateByFolder(host, run, siblings);
  const path = run.session.value;
  const { cwd } = await readHeader(host, path, 16_000);
  if (cwd === run.cwd) return { sources: [sourceAt(path)], certain: true, watch: [path] };
  const filedUnder = posix.basename(posix.dirname(path));
  const isFiledElsewhere = /^--.*--$/.test(filedUnder) && filedUnder !== folderNameOf(run.cwd);
  if (cwd === undefined && !isFiledElsewhere) return { sources: [], certain: false, unwritten: path, watch: [path] };

  // Another folder's conversation is another pi's, unless this one has resumed it. Its screen will show that.
  const own = await locateByFolder(host, run, siblings);
  if (cwd === undefined || siblings.some((other) => other.cwd === cwd)) return own;
  return { sources: [sourceAt(path), ...own.sources], certain: true, isInferred: true, watch: [path, ...own.watch] };
}

async function locateByFolder(host: Host, run: Run, siblings: readonly Run[]): Promise<Location> {
  const facts = await host.process(run.pid, ['PI_CODING_AGENT_DIR', 'PI_CODING_AGENT_SESSION_DIR']);
  if (!facts) return NOWHERE;
  const folder = await findFolder(host, run, facts);
  const candidates: Candidate[] = [];
  for (const { path, modifiedAt } of await changedSince(host, folder, facts.startedAt)) {
    const { cwd, timestamp } = await readHeader(host, path, 16_000);
    if (cwd === run.cwd) candidates.push({ ...sourceAt(path), createdAt: timeOf(timestamp), modifiedAt });
  }
  const chosen = await chooseAmong(candidates, {
    run,
    siblings,
    couldBegin: ({ createdAt }) => createdAt >= facts.startedAt && createdAt < facts.startedAt + LONGEST_START_MS,
    tail: (source) => piRecords.tail(host, source),
  });
  return { ...chosen, watch: [folder, ...chosen.sources.map(({ path }) => path)] };
}

/** A transcript is called `<time>_<id>.jsonl`. */
const sourceAt = (path: string) => ({ conversation: posix.basename(path, '.jsonl').replace(/^[^_]*_/, ''), path });

async function findFolder(host: Host, { argv, cwd }: Run, { home, environment }: ProcessFacts): Promise<string> {
  const resolve = (path: string) =>
    posix.resolve(
      cwd,
      path.replace(/^~(?=\/|$)/, () => home),
    );
  const agent = resolve(optionOf(argv, '--agent-dir') ?? environment.PI_CODING_AGENT_DIR ?? '~/.pi/agent');
  const chosen =
    optionOf(argv, '--session-dir') ||
    environment.PI_CODING_AGENT_SESSION_DIR ||
    stringOf((await readJson(host, resolve('.pi/settings.json'))).sessionDir) ||
    stringOf((await readJson(host, posix.join(agent, 'settings.json'))).sessionDir);
  return chosen ? resolve(chosen) : posix.join(agent, 'sessions', folderNameOf(cwd));
}

const folderNameOf = (cwd: string) => `--${cwd.slice(1).replace(/[/\\:]/g, '-')}--`;
