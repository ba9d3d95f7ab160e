import type { MachineCensus } from '../../../census/machine-census.ts';
import { ClankieError } from '../../../core/errors.ts';
import type { ResolvedPath } from './path-policy.ts';
import { isWithin } from './paths.ts';
import type { Roots } from './roots.ts';

/** The checks before every write and every command. */
export class WriteGuard {
  readonly isReadOnly: () => boolean;
  readonly #census: MachineCensus;
  readonly #roots: Roots;

  constructor(census: MachineCensus, roots: Roots, isReadOnly: () => boolean) {
    this.#census = census;
    this.#roots = roots;
    this.isReadOnly = isReadOnly;
  }

  requireWritable(): void {
    if (this.isReadOnly()) throw new ClankieError('readonly_mode', 'The workstation is read-only.');
  }

  /** An error if an agent is working in a target's project. A worktree is a project of its own. */
  async findBusy(targets: ResolvedPath[]): Promise<ClankieError | undefined> {
    await this.#census.pollIfOverdue();
    const working = this.#census.agents.filter(({ status, cwd }) => {
      const at = status === 'working' && cwd ? this.#roots.locate(cwd) : undefined;
      return at && targets.some(({ project, root }) => at.project === project && (project || isWithin(root, at.real)));
    });
    if (working.length === 0) return undefined;
    const names = working.map(({ name, ref }) => name ?? ref).join(', ');
    const message = `${names} ${working.length === 1 ? 'is' : 'are'} working in that project.`;
    return new ClankieError('agent_working', message, { agents: working.map(({ ref }) => ref) });
  }
}
