import { createHash } from 'node:crypto';
import { homedir, hostname } from 'node:os';
import { basename, join, posix, resolve } from 'node:path';
import { ClankieError } from '../../core/errors.ts';
import { createKeyedQueue } from '../../core/keyed-queue.ts';
import { limits } from '../../core/limits.ts';
import { oneLine } from '../../core/text.ts';
import { localHost } from '../../hosts/local.ts';
import type { Machine } from '../../machines/machine.ts';
import { Git, headOf } from '../git/git.ts';
import type { Order, Outpost } from '../task.ts';
import type { Site } from './site.ts';

// Without a log of HEAD, a new commit in a worktree would go unseen, and one that a push replaces would be lost.
const OPEN = `set -e
umask 077; mkdir -p "$2" "$3"
git init -q --bare $4 "$1"
git -C "$1" config core.logAllRefUpdates true
git -C "$1" config receive.shallowUpdate true
: > "$1/clankie-ready"`;
// What decides which files a commit takes is copied. Git LFS is switched off, since its objects would never come back.
const CONFIGURE = `set -e
mkdir -p "$1/info"; cat > "$1/info/exclude"
for key in process smudge clean; do git -C "$1" config filter.lfs.$key ''; done
git -C "$1" config filter.lfs.required false`;
const MOST_EXCLUDE_BYTES = 200_000;
const PLAINLY = ['-q', '--no-tags', '--recurse-submodules=no'];

/** Pushes to one repository go one at a time, since each locks the base. */
const inTurn = createKeyedQueue();

/** Where a new task will be on a machine. Each repository of this computer's has one of Clankie's there. */
export async function planOutpost(machine: Machine, repo: string, folder: string) {
  const { id, label } = machine.profile;
  const { state, worktrees, attic } = machine.folders();
  // An agent names its records after its real working folder.
  const script = 'umask 077; git --version >/dev/null && mkdir -p "$1" && cd "$1" && pwd -P';
  const { exitCode, output, problem } = await machine.runner.run('/', ['sh', '-c', script, 'sh', worktrees]);
  if (exitCode !== 0) {
    const hint = 'A task needs Git there, and a home folder that it can write in.';
    throw new ClankieError('git_failed', `${label} cannot take a task: ${oneLine(problem, 300)}`, { hint });
  }
  const outpost: Outpost = {
    id,
    label,
    repo: posix.join(state, 'repos', `${basename(repo)}-${markOf(repo)}.git`),
    attic,
  };
  return { machine: outpost, worktree: posix.join(output.replace(/\n$/, ''), folder) };
}

const markOf = (repo: string): string =>
  createHash('sha256').update(`${hostname()}\0${repo}`).digest('hex').slice(0, 12);

export function remoteSite(machine: Machine, task: Order & { machine: Outpost }, home: Git): Site {
  const { runner, host } = machine;
  const { attic } = task.machine;
  const repo = new Git(runner, task.machine.repo);
  const [base, branch] = [headOf(task.base), headOf(task.branch)];
  const own = `refs/clankie/${task.id}`;

  async function transfer(args: string[], refspecs: string[], here = home, there = repo.folder): Promise<void> {
    const { epoch } = machine.link();
    const { url, env } = machine.gitRemote(there);
    await here.run([...args, ...PLAINLY, '--', url, ...refspecs], { env }).catch(async (error) => {
      // Git exits alike for a cut link and for a refusal. This throws if it was the link.
      await host.stat(repo.folder);
      if (machine.link().epoch === epoch) throw error;
      throw new ClankieError('machine_unreachable', `The link to ${task.machine.label} was cut.`);
    });
  }

  async function runScript(script: string, args: string[], input?: string): Promise<void> {
    const { exitCode, problem } = await runner.run('/', ['sh', '-c', script, 'sh', ...args], { input });
    if (exitCode !== 0) throw new ClankieError('git_failed', `git init failed: ${oneLine(problem, 600)}`);
  }

  async function open(here: Git, there: string): Promise<void> {
    if (await host.stat(`${there}/clankie-ready`)) return;
    const format = (await here.ask(['config', 'extensions.objectFormat'])) ?? 'sha1';
    const flag = format === 'sha1' ? '' : `--object-format=${format}`;
    await runScript(OPEN, [there, posix.dirname(repo.folder), posix.dirname(task.worktree), flag]);
  }

  async function push(commits: string[]): Promise<void> {
    await open(home, repo.folder);
    const refspecs = commits.map((commit, at) => `+${commit}:${own}/${at}`);
    // A task can be checked and cleaned up after its base has gone.
    if (await home.resolve(base)) refspecs.push(`+${base}:${base}`);
    if (refspecs.length > 0) await transfer(['push', '--no-signed', '--no-follow-tags'], refspecs);
  }

  /** The owner may have checked the branch out here, or added to it. It is then theirs. */
  async function isOursToMove(fetched: string | undefined): Promise<boolean> {
    const tip = await home.resolve(branch);
    return !tip || (tip === fetched && !(await home.listWorktrees()).some((each) => each.branch === branch));
  }

  return {
    runner,
    host,
    attic,
    repo,
    home,

    send: (commits = []) => inTurn(`${task.machine.id} ${repo.folder}`, () => push(commits)),

    async configure() {
      const xdg = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore');
      const global = (await home.ask(['config', '--path', 'core.excludesFile'])) ?? xdg;
      const files = [global, await home.run(['rev-parse', '--git-path', 'info/exclude'])];
      const texts = files.map((file) => localHost.readPart(resolve(home.folder, file), 0, MOST_EXCLUDE_BYTES));
      const input = (await Promise.all(texts)).join('\n');
      await inTurn(`${task.machine.id} ${repo.folder}`, () => runScript(CONFIGURE, [repo.folder], input));
    },

    async share(other) {
      const there = posix.join(repo.folder, 'clankie-modules', `${markOf(other.folder)}.git`);
      const refs = ['+refs/remotes/origin/*:refs/remotes/origin/*', '+HEAD:refs/heads/shared'];
      await inTurn(`${task.machine.id} ${there}`, async () => {
        await open(other, there);
        await transfer(['push', '--no-signed', '--no-follow-tags'], refs, other, there);
        await repo.at(there).run(['symbolic-ref', 'HEAD', 'refs/heads/shared']);
      });
      return there;
    },

    async fetch() {
      const [tip, before] = await Promise.all([repo.resolve(branch), home.resolve(own)]);
      if (!tip || tip === before) return;
      await transfer(['fetch', '--no-write-fetch-head', '--no-prune'], [`+${branch}:${own}-new`]);
      const fetched = await home.run(['rev-parse', `${own}-new`]);
      const moved = (await isOursToMove(before)) ? [own, branch] : [own];
      const input = [...moved.map((ref) => `update ${ref} ${fetched}\n`), `delete ${own}-new\n`].join('');
      await home.run(['update-ref', '--stdin'], { input });
    },

    async vacate() {
      const sent = await repo.run(['for-each-ref', '--format=delete %(refname)', own]);
      if (sent) await repo.run(['update-ref', '--stdin'], { input: `${sent}\n` });
      await runner.run('/', ['find', attic, '-name', 'task-*.tar', '-mtime', `+${limits.retentionDays}`, '-delete']);
      const fetched = await home.resolve(own);
      if (!fetched || (await repo.resolve(branch))) return;
      if (await isOursToMove(fetched)) await home.run(['update-ref', '-d', branch]);
      await home.run(['update-ref', '-d', own]);
    },
  };
}
