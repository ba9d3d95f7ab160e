import type { TaskReport } from '../../src/work/tasks/report.ts';
import type { Folder } from '../../testkit/repository.ts';
import type { Evidence, TaskHistory } from '../audit/evidence.ts';
import { checkClaim, isInCommit, isInFolder } from '../audit/git.ts';
import { withMark } from '../audit/model-log.ts';
import type { PlannedTask } from '../plan.ts';
import { HANG_MS, retryUntil, sleep } from '../waiting.ts';
import { FAR, type World } from '../world/world.ts';
import { call, order } from './owner.ts';

const NEWS = ['verified', 'finished', 'failed', 'blocked'];
const POLL_MS = 3000;
const MAX_ACTIONS = 25;

/** One task, from the order to the clean-up. Its owner does nothing until the captain's model has been told the news. */
export class TaskOwner {
  readonly history: TaskHistory;
  readonly #world: World;
  readonly #planned: PlannedTask;
  readonly #repo: Folder;
  #id = '';
  #last: TaskReport | undefined;
  #acts = 0;
  /** How many lines about the task the captain had got when the owner last acted. */
  #reported = 0;
  #isRevised = false;

  constructor(world: World, planned: PlannedTask) {
    this.#world = world;
    this.#planned = planned;
    this.#repo = world.repos[Math.floor(world.plan.random('repo', planned.name) * world.repos.length)] as Folder;
    this.history = { name: planned.name, resumes: 0, resends: 0, unreported: [], claims: [] };
  }

  async run(conversation: string): Promise<this> {
    const { name, isFar } = this.#planned;
    const brief = withMark(`${name}.brief`, `Mend ${name}`);
    const machine = isFar && this.#world.far ? FAR : undefined;
    const args = { brief, repo: this.#repo.path, check: `sh check.sh ${name}`, retries: 1, machine };
    try {
      this.#id = await order(this.#world, conversation, { mark: name, tool: 'task_add', args });
      for (let task = await this.#next(); !task.cleanup?.pane_closed; task = await this.#next()) {
        if (++this.#acts > MAX_ACTIONS) throw new Error('It goes round in circles');
        await this.#act(task);
      }
    } catch (error) {
      const { state, reason, detail, landing_error, cleanup } = this.#last ?? {};
      this.history.stuck = `${error} ${JSON.stringify({ id: this.#id, state, reason, detail, landing_error, cleanup })}`;
      console.error(`${name} is stuck. ${this.history.stuck}`);
    }
    return this;
  }

  /** Landed work belongs in the base. Any other must be on its branch, or in its worktree. */
  findWork(): Evidence['work'] {
    const { state, branch = '', worktree = '' } = this.#last ?? {};
    return this.#listWritten().map((path) => ({
      path,
      isKept:
        state === 'landed'
          ? isInCommit(this.#repo, 'main', path) && isInFolder(this.#repo.path, path)
          : isInCommit(this.#repo, branch, path) || isInFolder(worktree, path),
    }));
  }

  #listWritten(): string[] {
    return [...this.#world.modelLog.written].filter((path) => path.startsWith(`${this.history.name}/`));
  }

  /** Waits until the task is cleaned up, or needs its owner and the captain knows it. */
  async #next(): Promise<TaskReport> {
    const lines = () => this.#world.captain.linesAbout(this.#id);
    for (let end = Date.now() + HANG_MS; ; ) {
      const known = lines().length;
      const [before, task] = [this.#last, await call(this.#world, 'task.show', { id: this.#id })];
      this.#last = task;
      if (task.state !== before?.state) end = Date.now() + HANG_MS;
      const fresh = lines().slice(this.#reported);
      for (const { state, commit } of [...fresh, task]) if (state === 'verified' && commit) this.#checkClaim(commit);
      if (task.cleanup || (NEWS.includes(task.state) && fresh.some(({ state }) => state === task.state))) return task;
      if (Date.now() > end && !NEWS.includes(task.state)) throw new Error('It does not move');
      if (Date.now() > end) {
        this.history.unreported.push(task.state);
        return task;
      }
      const pollAt = Date.now() + (/landed|cancelled/.test(task.state) ? POLL_MS / 10 : POLL_MS);
      await retryUntil('news', () => lines().length > known || Date.now() > pollAt, 50);
    }
  }

  #checkClaim(full: string): void {
    const [{ name, claims }, commit] = [this.history, full.slice(0, 7)];
    if (claims.some((claim) => claim.commit === commit)) return;
    claims.push(checkClaim(this.#repo, name, commit, this.#listWritten(), this.#world.passLog));
  }

  async #act({ id, state, reason, decision_id, cleanup }: TaskReport): Promise<void> {
    const [world, { name, behaviour, ending }] = [this.#world, this.#planned];
    const key = `${name}.owner.${this.#acts}`;
    const once = (operation: 'task.resume' | 'task.land' | 'task.revise' | 'answer', input: object) =>
      retryUntil(operation, () =>
        world.clankie.client.call(operation, input as never, { key, waitMs: HANG_MS }).then(
          () => 'done',
          (error) => (/^service_|internal|store/.test(error.code) ? undefined : 'refused'),
        ),
      );
    const reported = world.captain.linesAbout(id).length;
    let result = 'done';
    if (cleanup) await call(world, 'task.clean', { id }, key);
    else if (reason === 'delivery_unknown') {
      this.history.resends++;
      result = await once('answer', { id: decision_id, choice: 'again' });
    } else if (reason === 'question' || reason === 'no_changes' || (state === 'verified' && this.#wantsMore(behaviour)))
      result = await once('task.revise', { id, text: withMark(key, 'Do it this way.') });
    else if (state === 'blocked') await sleep(POLL_MS);
    else if (state === 'verified' && ending === 'land') result = await once('task.land', { id });
    else if (state === 'verified' || (behaviour === 'never' && reason === 'check_failed'))
      await call(world, 'task.cancel', { id }, key);
    else {
      this.history.resumes++;
      result = await once('task.resume', { id });
    }
    // After a refusal the task may be unchanged, so no new wake will come.
    if (result === 'done' && !(state === 'blocked' && reason !== 'question')) this.#reported = reported;
    else await sleep(1000);
  }

  #wantsMore(behaviour: PlannedTask['behaviour']): boolean {
    const wants = behaviour === 'revised' && !this.#isRevised;
    this.#isRevised = true;
    return wants;
  }
}
