import { posix } from 'node:path';
import type { Host, ProcessInfo } from '../../hosts/host.ts';
import type { AgentProcess, OwnStatus, RecordReader } from '../kind.ts';
import { type Candidate, chooseSource, isId, listChangedSince, NOT_FOUND, optionOf } from './candidates.ts';
import { fieldsOf, parseFields, readHeader, timeOf } from './json.ts';

const MOST_REGISTRY_BYTES = 4 << 20;
const END_BYTES = 1 << 18;
const LONGEST_START_MS = 45_000;
// `--resume` also takes a place in a list, or `latest`.
const RESUMED_ID = /^[\da-f]{8}-/;

/** Gemini CLI's records name no process, and herdr has no integration for it. Only its arguments can name one. */
export const locateWith =
  (tail: RecordReader['tail']): RecordReader['locate'] =>
  async (host, run, siblings) => {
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
      // Every start leaves a file with no prompt, and adds a summary to an old one. Only a turn shows whose a file is.
      const spoken = (await tail(host, { conversation, path })).steps.findLast((step) => 'at' in step);
      if (spoken && (spoken.at >= facts.startedAt || conversation === given))
        found.push({ conversation, path, createdAt: timeOf(startTime), modifiedAt: spoken.at });
    }

    const watch = [folder, ...found.map(({ path }) => path)];
    const named = found.find(({ conversation }) => conversation === given);
    // After `/clear` it is in a conversation that began when the named one had ended.
    const candidates = named ? found.filter((each) => each === named || each.createdAt >= named.modifiedAt) : found;
    if (named && candidates.length === 1)
      return { sources: [{ conversation: named.conversation, path: named.path }], certain: true, watch };
    const chosen = await chooseSource(candidates, {
      run,
      siblings,
      couldBegin: (first) => first === named || first.createdAt >= facts.startedAt,
      tail: (source) => tail(host, source),
    });
    return { ...chosen, watch };
  };

/**
 * As it starts, Gemini shows an empty box too early: its question of trust may yet take the box's place, and a
 * conversation that it resumes is not loaded. So it counts as busy until it has begun or resumed one in its records.
 */
export async function readOwnStatus(host: Host, run: AgentProcess): Promise<OwnStatus | undefined> {
  const facts = await host.process(run.pid, ['GEMINI_CLI_HOME']);
  if (!facts || Date.now() - facts.startedAt > LONGEST_START_MS) return undefined;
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

/** Each folder that Gemini has run in has a short name. The list only grows, by one for every worktree. */
async function findFolder(host: Host, { cwd }: AgentProcess, facts: ProcessInfo) {
  const home = posix.resolve(cwd, facts.environment.GEMINI_CLI_HOME ?? facts.home, '.gemini');
  const registry = posix.join(home, 'projects.json');
  const { projects } = parseFields((await host.readPart(registry, 0, MOST_REGISTRY_BYTES)).toString());
  const name = fieldsOf(projects)[cwd];
  return { registry, folder: isId(name) ? posix.join(home, 'tmp', name, 'chats') : undefined };
}
