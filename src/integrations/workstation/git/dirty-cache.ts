import { relative } from 'node:path';
import { limits } from '../../../core/limits.ts';
import { Topic } from '../../../core/topic.ts';
import { withDeadline } from '../../../core/waiting.ts';
import type { ReadOnlyGit } from '../../../git/read-only.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import { isWithin } from '../roots/paths.ts';
import type { Root, Roots } from '../roots/roots.ts';
import { readStatus } from './status.ts';

const LOOKS_AT_ONCE = 4;

/** `at` is when the last `git status` began, and `changedAt` when Clankie last wrote there. */
type Seen = { dirty: boolean | null; at: number; changedAt: number };

/** Whether each root has uncommitted changes. An answer is never older than Clankie's last write there, or `since`. */
export class DirtyCache {
  readonly #git: ReadOnlyGit;
  readonly #roots: Roots;
  readonly #signal: AbortSignal;
  readonly #looking = new Set<string>();
  readonly #looked = new Topic();
  #known = new Map<string, Seen>();
  #since = 0;

  constructor(git: ReadOnlyGit, roots: Roots, signal: AbortSignal) {
    this.#git = git;
    this.#roots = roots;
    this.#signal = signal;
  }

  /** `since` is by `performance.now()`. A root that Git has not answered for by the deadline gets null. */
  async annotate(roots: Root[], since: number): Promise<(Root & { dirty: boolean | null })[]> {
    const entries = roots.map((root) => {
      const seen = this.#known.get(root.root) ?? { dirty: null, at: -1, changedAt: 0 };
      return { root, seen, from: Math.max(since, seen.changedAt) };
    });
    this.#known = new Map(entries.map(({ root, seen }) => [root.root, seen]));
    this.#since = Math.max(this.#since, since);
    const areKnown = () => entries.every(({ seen, from }) => seen.at >= from);
    if (!areKnown()) {
      this.#refresh();
      await withDeadline(limits.dirtyMilliseconds, this.#signal, (scope) => this.#looked.until(scope, areKnown));
    }
    return entries.map(({ root, seen, from }) => ({ ...root, dirty: seen.at < from ? null : seen.dirty }));
  }

  /** The file may be a `.gitignore` above a root, so its whole project is invalidated. */
  invalidate({ real, project }: ResolvedPath): void {
    for (const [root, seen] of this.#known) {
      if (isWithin(root, real) || (project && isWithin(project, root))) seen.changedAt = performance.now();
    }
  }

  // A few at a time, so that a hundred projects do not overload the machine.
  #refresh(): void {
    if (this.#signal.aborted) return;
    const due = [...this.#known]
      .filter(([root, { at, changedAt }]) => !this.#looking.has(root) && at < Math.max(this.#since, changedAt))
      .sort(([, one], [, other]) => one.at - other.at);
    for (const [root, seen] of due.slice(0, LOOKS_AT_ONCE - this.#looking.size)) void this.#update(root, seen);
  }

  async #update(root: string, seen: Seen): Promise<void> {
    const at = performance.now();
    this.#looking.add(root);
    Object.assign(seen, { dirty: await this.#look(root).catch(() => null), at });
    this.#looking.delete(root);
    this.#looked.publish();
    this.#refresh();
  }

  async #look(root: string): Promise<boolean | null> {
    const project = this.#roots.locate(root)?.project;
    if (!project) return null;
    let isDirty = false;
    await readStatus(this.#git, { project, paths: [relative(project, root) || '.'], signal: this.#signal }, () => {
      isDirty = true;
      return true;
    });
    return isDirty;
  }
}
