import { posix } from 'node:path';
import { type Candidate, chooseSource, type Locate, MAX_CANDIDATES, NOT_FOUND, optionOf } from './candidates.ts';
import { countOf, stringOf } from './json.ts';
import { queryIfKnown } from './opencode-store.ts';

// A session with a parent is a subagent's. A session's own time also moves when a title arrives late.
const sessionsIn = (sessions: string, messages: string) => `
  SELECT id, time_created,
    coalesce((SELECT max(time_created) FROM ${messages} WHERE session_id = own.id), time_created) AS lastActive
  FROM ${sessions} AS own WHERE parent_id IS NULL AND (id = ? OR (directory = ? AND (id = ? OR time_updated >= ?)))
  ORDER BY id = ? DESC, time_updated DESC LIMIT ${MAX_CANDIDATES}`;
const SESSIONS = [sessionsIn('session', 'message'), sessionsIn('session_v2', 'session_message')];

/** Every OpenCode of a user shares one store, which does not say which process a session belongs to. */
export const locate: Locate = async (host, run, siblings, tail) => {
  const facts = await host.process(run.pid, ['XDG_DATA_HOME', 'OPENCODE_DB']);
  if (!facts) return NOT_FOUND;
  const { XDG_DATA_HOME = posix.join(facts.home, '.local/share'), OPENCODE_DB = 'opencode.db' } = facts.environment;
  const folder = posix.resolve(run.cwd, XDG_DATA_HOME, 'opencode');
  const path = posix.resolve(folder, OPENCODE_DB);
  // A commit is visible only just after its last write to the WAL. The log line comes later, so watch both.
  const watch = [`${path}-wal`, posix.join(folder, 'log', 'opencode.log')];

  const reported = run.session?.value ?? '';
  const resumed = optionOf(run.argv, '--session', '-s') ?? '';
  const parameters = [resumed, run.cwd, reported, facts.startedAt, reported];
  const found = await Promise.all(SESSIONS.map((sql) => queryIfKnown(host, path, sql, parameters)));
  // A session that was upgraded is in the tables of both versions. The later row is kept.
  const rows = found.flatMap((rows) => rows ?? []).sort((a, b) => countOf(a.lastActive) - countOf(b.lastActive));
  const sessions = new Map(rows.map((row) => [row.id, row]));
  if (sessions.has(reported)) return { sources: [{ conversation: reported, path }], certain: true, watch };
  const candidates = [...sessions.values()].map((row) => ({
    conversation: stringOf(row.id),
    path,
    createdAt: countOf(row.time_created),
    modifiedAt: countOf(row.lastActive),
  }));
  const couldBegin = (first: Candidate) => first.createdAt >= facts.startedAt || first.conversation === resumed;
  return { ...(await chooseSource(candidates, { host, run, siblings, couldBegin, tail })), watch };
};
