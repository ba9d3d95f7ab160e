import { posix } from 'node:path';
import type { Host } from '../../hosts/host.ts';
import type { RecordReader, Run } from '../kind.ts';
import { type Candidate, changedSince, chooseAmong, isId, NOWHERE, optionOf } from './candidates.ts';
import { fieldsOf, parseFields, readHeader, stringOf, timeOf } from './json.ts';

const MOST_REGISTRY_BYTES = 4 << 20;

/** Gemini CLI's records name no process, and herdr has no integration for it. Only its arguments can name one. */
export const locateWith =
  (tail: RecordReader['tail']): RecordReader['locate'] =>
  async (host, run, siblings) => {
    const facts = await host.process(run.pid, ['GEMINI_CLI_HOME']);
    if (!facts) return NOWHERE;
    const home = posix.resolve(run.cwd, facts.environment.GEMINI_CLI_HOME ?? facts.home, '.gemini');
    const registry = posix.join(home, 'projects.json');
    const name = await findProjectName(host, registry, run.cwd);
    if (!isId(name)) return { ...NOWHERE, watch: [registry] };

    const folder = posix.join(home, 'tmp', name, 'chats');
    const given = idGivenTo(run);
    const others = new Set(siblings.filter(({ pid }) => pid !== run.pid).map(idGivenTo));
    const found: Candidate[] = [];
    for (const { path } of await changedSince(host, folder, facts.startedAt)) {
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
    const chosen = await chooseAmong(candidates, {
      run,
      siblings,
      couldBegin: (first) => first === named || first.createdAt >= facts.startedAt,
      tail: (source) => tail(host, source),
    });
    return { ...chosen, watch };
  };

const idGivenTo = ({ argv }: Run) => optionOf(argv, '--session-id', '--resume', '-r');

/** Each folder that Gemini has run in has a short name. The list only grows, by one for every worktree. */
async function findProjectName(host: Host, registry: string, cwd: string): Promise<string> {
  const { projects } = parseFields((await host.readPart(registry, 0, MOST_REGISTRY_BYTES)).toString());
  return stringOf(fieldsOf(projects)[cwd]);
}
