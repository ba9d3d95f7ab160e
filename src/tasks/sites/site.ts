import type { Host } from '../../hosts/host.ts';
import type { Runner } from '../../hosts/runner.ts';
import type { Git } from '../git/git.ts';

/** Where one task's worktree is, and how commits get there and back. On this computer they need not travel. */
export type Site = {
  runner: Runner;
  host: Host;
  /** The folder there for what is set aside. */
  attic: string;
  /** The repository that the worktree belongs to. */
  repo: Git;
  /** The owner's repository, in which the task lands. */
  home: Git;
  /** Gives `repo` the base as it is now, and any other commits of `home` that the task needs. */
  send(commits?: string[]): Promise<void>;
  /** Gives `home` the task's branch as it is now. */
  fetch(): Promise<void>;
  /** Makes `repo` ignore what `home` does. Call after `send`, before a worktree is made. */
  configure(): Promise<void>;
  /** The path there of a repository with the commits of another of this computer's, such as a submodule. */
  share(other: Git): Promise<string>;
  /** Call once the worktree has been removed. */
  vacate(): Promise<void>;
};

export const hasWorktree = async ({ host }: Site, { worktree }: { worktree: string }): Promise<boolean> =>
  Boolean(await host.stat(`${worktree}/.git`));

/** For a commit of the owner's repository that has the same files as the worktree's. */
export async function moveBranch(
  site: Site,
  { worktree }: { worktree: string },
  from: string,
  to: string,
): Promise<void> {
  await site.send([to]);
  await site.repo.at(worktree).run(['update-ref', '-m', 'clankie: rewrite', 'HEAD', to, from]);
  await site.fetch();
}
