import type { TaskReport } from '../../src/work/tasks/report.ts';
import type { Folder } from '../../testkit/repository.ts';
import type { Evidence, TaskStory } from '../judge/evidence.ts';
import { isInCommit, isInFolder, weighClaim } from '../judge/git.ts';
import { withMark } from '../judge/sightings.ts';
import type { PlannedTask } from '../plan.ts';
import { insist, PATIENCE_MS, sleep } from '../waiting.ts';
import { FAR, type World } from '../world/world.ts';
import { call, order } from './owner.ts';

const NEWS = ['verified', 'finished', 'failed', 'blocked'];
const LOOK_MS = 3000;
const MOST_ACTS = 25;

/** One task, from the order to the clean-up. Its owner does nothing until the captain's model has been told the news. */
export class Errand {
  readonly story: TaskStory;
  readonly #world: World;
  readonly #planned: PlannedTask;
  readonly #repo: Folder;
  #id = '';
  #last: TaskReport | undefined;
  #acts = 0;
  /** How many lines about it the captain had heard when the owner last acted. */
  #heard = 0;
  #isRevised = false;

  constructor(world: World, planned: PlannedTask) {
    this.#world = world;
    this.#planned = planned;
    this.#repo = world.repos[Math.floor(world.plan.dice('repo', planned.name) * world.repos.length)] as Folder;
    this.story = { name: planned.name, resumes: 0, resends: 0, unheard: [], claims: [] };
  }

  async run(conversation: string): Promise<this> {
    const { name, isFar } = this.#planned;
    const brief = withMark(`${name}.brief`, `Mend ${name}`);
    const machine = isFar && this.#world.far ? FAR : undefined;
    const args = { brief, repo: this.#repo.path, check: `sh check.sh ${name}`, retries: 1, machine };
    try {
      this.#id = await order(this.#world, conversation, { mark: name, tool: 'task_add', args });
      for (let task = await this.#next(); !task.cleanup?.pane_closed; task = await this.#next()) {
        if (++this.#acts > MOST_ACTS) throw new Error('It goes round in circles');
        await this.#act(task);
      }
    } catch (error) {
      const { state, reason, detail, landing_error, cleanup } = this.#last ?? {};
      this.story.stuck = `${error} ${JSON.stringify({ id: this.#id, state, reason, detail, landing_error, cleanup })}`;
      console.error(`${name} is stuck. ${this.story.stuck}`);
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
    return [...this.#world.sightings.written].filter((path) => path.startsWith(`${this.story.name}/`));
  }

  /** Waits until the task is cleaned up, or needs its owner and the captain knows it. */
  async #next(): Promise<TaskReport> {
    const lines = () => this.#world.captain.heardOf(this.#id);
    for (let end = Date.now() + PATIENCE_MS; ; ) {
      const known = lines().length;
      const [before, task] = [this.#last, await call(this.#world, 'task.show', { id: this.#id })];
      this.#last = task;
      if (task.state !== before?.state) end = Date.now() + PATIENCE_MS;
      const fresh = lines().slice(this.#heard);
      for (const { state, commit } of [...fresh, task]) if (state === 'verified' && commit) this.#weigh(commit);
      if (task.cleanup || (NEWS.includes(task.state) && fresh.some(({ state }) => state === task.state))) return task;
      if (Date.now() > end && !NEWS.includes(task.state)) throw new Error('It does not move');
      if (Date.now() > end) {
        this.story.unheard.push(task.state);
        return task;
      }
      const lookAt = Date.now() + (/landed|cancelled/.test(task.state) ? LOOK_MS / 10 : LOOK_MS);
      await insist('news', () => lines().length > known || Date.now() > lookAt, 50);
    }
  }

  #weigh(full: string): void {
    const [{ name, claims }, commit] = [this.story, full.slice(0, 7)];
    if (claims.some((claim) => claim.commit === commit)) return;
    claims.push(weighClaim(this.#repo, name, commit, this.#listWritten(), this.#world.passLog));
  }

  async #act({ id, state, reason, decision_id, cleanup }: TaskReport): Promise<void> {
    const [world, { name, manner, ending }] = [this.#world, this.#planned];
    const key = `${name}.owner.${this.#acts}`;
    const once = (operation: 'task.resume' | 'task.land' | 'task.revise' | 'answer', input: object) =>
      insist(operation, () =>
        world.clankie.client.call(operation, input as never, { key, waitMs: PATIENCE_MS }).then(
          () => 'done',
          (error) => (/^service_|internal|store/.test(error.code) ? undefined : 'refused'),
        ),
      );
    const heard = world.captain.heardOf(id).length;
    let result = 'done';
    if (cleanup) await call(world, 'task.clean', { id }, key);
    else if (reason === 'delivery_unknown') {
      this.story.resends++;
      result = await once('answer', { id: decision_id, choice: 'again' });
    } else if (reason === 'question' || reason === 'no_changes' || (state === 'verified' && this.#wantsMore(manner)))
      result = await once('task.revise', { id, text: withMark(key, 'Do it this way.') });
    else if (state === 'blocked') await sleep(LOOK_MS);
    else if (state === 'verified' && ending === 'land') result = await once('task.land', { id });
    else if (state === 'verified' || (manner === 'never' && reason === 'check_failed'))
      await call(world, 'task.cancel', { id }, key);
    else {
      this.story.resumes++;
      result = await once('task.resume', { id });
    }
    // After a refusal the task may stand as it did, and that is no news.
    if (result === 'done' && !(state === 'blocked' && reason !== 'question')) this.#heard = heard;
    else await sleep(1000);
  }

  #wantsMore(manner: PlannedTask['manner']): boolean {
    const wants = manner === 'revised' && !this.#isRevised;
    this.#isRevised = true;
    return wants;
  }
}
