import { posix } from 'node:path';
import type { Host, ProcessInfo } from '../../hosts/host.ts';
import type { AgentProcess, OwnStatus } from '../kind.ts';
import type { Locate } from './candidates.ts';
import { type Candidate, chooseSource, isId, listChangedSince, NOT_FOUND, optionOf } from './candidates.ts';
import { fieldsOf, parseFields, readHeader, timeOf } from './json.ts';

const MAX_REGISTRY_BYTES = 4 << 20;
const END_BYTES = 1 << 18;
const MAX_START_MS = 45_000;
// `--resume` also takes a position in a list, or `latest`.
const RESUMED_ID = /^[\da-f]{8}-/;

/** Gemini's records name no process and herdr has no integration for it, so only `argv` can name a conversation. */
export const locate: Locate = async (host, run, siblings, tail) => {
  const facts = await host.process(run.pid, ['GEMINI_CLI_HOME']);
  if (!facts) return NOT_FOUND;
  const { registry, folder } = await findFolder(host, run, facts);
  if (!folder) return { ...NOT_FOUND, watch: [registry] };

  const given = idGivenTo(run);
  const others = new Set(siblings.filter(({ pid }) => pid !== run.pid).map(idGivenTo));
  const found: Candidate[] = [];
  for (const { path } of await listChangedSince(host, folder, facts.startedAt)) {
    const { sessionId: conversation, startTime } = await readHeader(host, path, 16_000);
    if (!isId(conversation) || (conversation !== given && others.has(conversation))) continue;
    // Every start creates an empty file and appends a summary to an old one, so only a turn shows who owns a file.
    const lastActive = (await tail(host, { conversation, path })).steps.findLast((step) => 'at' in step);
    if (lastActive && (lastActive.at >= facts.startedAt || conversation === given))
      found.push({ conversation, path, createdAt: timeOf(startTime), modifiedAt: lastActive.at });
  }

  const watch = [folder, ...found.map(({ path }) => path)];
  const named = found.find(({ conversation }) => conversation === given);
  // After `/clear`, Gemini is in a conversation that began after the named one ended.
  const candidates = named ? found.filter((each) => each === named || each.createdAt >= named.modifiedAt) : found;
  if (named && candidates.length === 1)
    return { sources: [{ conversation: named.conversation, path: named.path }], certain: true, watch };
  const couldBegin = (first: Candidate) => first === named || first.createdAt >= facts.startedAt;
  return { ...(await chooseSource(candidates, { host, run, siblings, tail, couldBegin })), watch };
};

/**
 * Gemini shows an empty box before its trust dialog, and before a resumed conversation has loaded. So it counts as busy
 * until its records show a conversation begun or resumed.
 */
export async function readOwnStatus(host: Host, run: AgentProcess): Promise<OwnStatus | undefined> {
  const facts = await host.process(run.pid, ['GEMINI_CLI_HOME']);
  if (!facts || Date.now() - facts.startedAt > MAX_START_MS) return undefined;
  const { folder } = await findFolder(host, run, facts);
  const changed = folder ? await listChangedSince(host, folder, facts.startedAt) : [];
  const id = optionOf(run.argv, '--resume', '-r');
  if (!id || !RESUMED_ID.test(id)) return changed.length > 0 ? undefined : 'busy';

  const path = changed.find(({ path }) => path.endsWith(`-${id.slice(0, 8)}.jsonl`))?.path;
  const file = path && (await host.stat(path));
  if (!file) return 'busy';
  const end = await host.readPart(path, Math.max(0, file.size - END_BYTES), END_BYTES);
  const entries = end.toString().split('\n').map(parseFields);
  const last = entries.findLast(({ $set, timestamp }) => timestamp || fieldsOf($set).sessionId);
  return last?.timestamp && timeOf(last.timestamp) < facts.startedAt ? 'busy' : undefined;
}

const idGivenTo = ({ argv }: AgentProcess) => optionOf(argv, '--session-id', '--resume', '-r');

/** Gemini's registry gives each folder a short name. The registry only grows, by one entry for every worktree. */
async function findFolder(host: Host, { cwd }: AgentProcess, facts: ProcessInfo) {
  const home = posix.resolve(cwd, facts.environment.GEMINI_CLI_HOME ?? facts.home, '.gemini');
  const registry = posix.join(home, 'projects.json');
  const { projects } = parseFields((await host.readPart(registry, 0, MAX_REGISTRY_BYTES)).toString());
  const name = fieldsOf(projects)[cwd];
  return { registry, folder: isId(name) ? posix.join(home, 'tmp', name, 'chats') : undefined };
}
