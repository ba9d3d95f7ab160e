import { raiseAlert } from '../core/alerts.ts';
import { ClankieError } from '../core/errors.ts';
import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import type { Store } from '../core/store.ts';
import { describeState } from '../core/task-words.ts';
import { oneLine } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import { isWatched, newsOf, runClock, statusOf } from './status.ts';
import type { Move, State, Task } from './task.ts';

/** Tasks on disk. Each change is one transaction with the journal, and so with the wake or the alert that it causes. */
export class Tasks {
  readonly changed = new Topic<Task>();
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #followed = new Map<string, Task>();

  constructor(store: Store, journal: Journal) {
    this.#store = store;
    this.#journal = journal;
    for (const task of this.#select('WHERE is_followed ORDER BY position')) this.#followed.set(task.id, task);
  }

  /** Those that are not over: all that may need something done without being asked. */
  get followed(): Task[] {
    return [...this.#followed.values()].sort((one, other) => one.createdAt - other.createdAt);
  }

  find(id: string): Task | undefined {
    return this.#followed.get(id) ?? this.#select('WHERE id = ?', id)[0];
  }

  require(id: string): Task {
    const task = this.find(id);
    if (task) return task;
    // Branches and worktrees show an id without its first word, and people shorten it as they do a commit.
    const start = /^(?:task-)?([\da-f]{3,8})$/.exec(id)?.[1];
    const [meant, other] = start ? this.#select('WHERE id GLOB ? LIMIT 2', `task-${start}*`) : [];
    const hint = meant && !other ? `Did you mean ${meant.id}?` : 'Run `clankie task list`.';
    throw new ClankieError('not_found', `There is no task ${oneLine(id, 100)}.`, { hint });
  }

  /** Newest first. */
  list(most: number, state?: State): Task[] {
    return this.#listIds(most, state).map((id) => this.require(id));
  }

  /** The followed ones among those that `list` gives. */
  listFollowed(most: number, state?: State): Task[] {
    return this.#listIds(most, state).flatMap((id) => this.#followed.get(id) ?? []);
  }

  /** The newest of those that have changed since a time, and how many more there are. */
  listUpdatedSince(time: number, most: number): { tasks: Task[]; omitted: number } {
    const sql = "SELECT id FROM tasks WHERE data ->> 'updatedAt' >= ? ORDER BY position DESC";
    const rows = this.#store.all<{ id: string }>(sql, time);
    return { tasks: rows.slice(0, most).map(({ id }) => this.require(id)), omitted: Math.max(rows.length - most, 0) };
  }

  count(state?: State): number {
    const sql = 'SELECT count(*) AS count FROM tasks WHERE state = coalesce(?, state)';
    return this.#store.get<{ count: number }>(sql, state ?? null)?.count ?? 0;
  }

  /** Those that are open, and those that ended badly and have not been resumed, cancelled or cleaned up. Oldest first. */
  listOutstanding(): string[] {
    const sql = `SELECT id FROM tasks WHERE state IN ('queued', 'working', 'blocked', 'checking')
      OR (state IN ('failed', 'finished') AND data ->> 'cleanup' IS NULL
        AND (state = 'failed' OR data ->> '$.ending.reason' = 'changed'))
      ORDER BY position`;
    return this.#store.all<{ id: string }>(sql).map(({ id }) => id);
  }

  /** Those that have no branch or worktree yet. */
  listUnstarted(): string[] {
    return this.#store.all<{ id: string }>("SELECT id FROM tasks WHERE data ->> 'start' IS NULL").map(({ id }) => id);
  }

  /** Those on this computer that could go on, and whose worktree is not in the folder. */
  listElsewhere(folder: string): Task[] {
    const clause = `WHERE (state != 'landed' OR closed_at IS NULL) AND data -> 'machine' IS NULL
      AND instr(data ->> 'worktree', ?) != 1`;
    return this.#select(clause, `${folder}/`);
  }

  /** The worktrees on this computer that have been made and not removed. */
  listWorktrees(): string[] {
    const sql = `SELECT data ->> 'worktree' AS path FROM tasks
      WHERE closed_at IS NULL AND data ->> 'start' NOT NULL AND data -> 'machine' IS NULL`;
    return this.#store.all<{ path: string }>(sql).map(({ path }) => path);
  }

  add(task: Task): void {
    if (this.followed.filter(({ ending }) => !ending).length >= limits.openTasks) {
      throw new ClankieError('limit_exceeded', `${limits.openTasks} tasks are queued or running already.`);
    }
    this.#store.transaction(() => {
      this.#store.run("INSERT INTO tasks (id, state, is_followed, data) VALUES (?, 'queued', 1, '')", task.id);
      this.#journal.append('task.added', { task_id: task.id, conversation: task.conversation, repo: task.repo });
      this.#write(task);
    });
  }

  /** `move` runs inside the transaction. */
  update(id: string, move: Move): Task {
    return this.#store.transaction(() => {
      const before = this.require(id);
      const moved = move(before);
      if (moved === before) return before;
      const task = { ...runClock(moved, Date.now()), announced: newsOf(moved), updatedAt: Date.now() };
      this.#write(task);
      this.#announce(before, task);
      return task;
    });
  }

  /** A task whose worktree still holds something stays, so that the work can be found. */
  prune(before: string): void {
    this.#store.run('DELETE FROM tasks WHERE closed_at < ?', before);
  }

  #write(task: Task): void {
    const isFollowed = task.step !== 'settled' || isWatched(task);
    const isClosed = !isFollowed && (task.cleanup?.isWorktreeRemoved || !task.start);
    this.#store.run(
      'UPDATE tasks SET state = ?, is_followed = ?, closed_at = ?, data = ? WHERE id = ?',
      ...[statusOf(task).state, Number(isFollowed), isClosed ? new Date(task.updatedAt).toISOString() : null],
      ...[JSON.stringify(task), task.id],
    );
    this.#store.afterCommit(() => {
      if (isFollowed) this.#followed.set(task.id, task);
      else this.#followed.delete(task.id);
      this.changed.publish(task);
    });
  }

  #announce(before: Task, task: Task): void {
    const { id: task_id, title, kind, step, rest } = task;
    const { state, reason } = statusOf(task);
    const was = statusOf(before);
    if (was.state !== state || was.reason !== reason) this.#journal.append('task.changed', { task_id, state, reason });

    const isFirstLimit = step === 'resting' && before.step !== 'resting' && rest.count === 1;
    if (isFirstLimit && !this.followed.some((other) => other.kind === kind && other.rest.count > 0 && !other.ending)) {
      const text = `The provider of ${kind} has limited its rate. ${task_id} waits, and so do new tasks for ${kind}.`;
      raiseAlert(this.#journal, { about: 'rate_limit', text, task_id });
    }
    if (task.announced === null || task.announced === before.announced) return;
    const how = `${state === 'failed' || state === 'landed' ? 'has' : 'is'} ${describeState({ state, reason })}`;
    const text = `${task_id} ${task.landing && task.refusal ? `was not landed. ${task.refusal.message}` : `${how}: ${title}`}`;
    const conversations = new Set([task.conversation, task.askedBy].filter((name) => name !== null));
    for (const conversation of conversations.size > 0 ? conversations : [null])
      this.#journal.append('task.news', { task_id, conversation, text });
  }

  #listIds(most: number, state: State | undefined): string[] {
    const order = 'ORDER BY position DESC LIMIT ?';
    const rows = state
      ? this.#store.all<{ id: string }>(`SELECT id FROM tasks WHERE state = ? ${order}`, state, most)
      : this.#store.all<{ id: string }>(`SELECT id FROM tasks ${order}`, most);
    return rows.map(({ id }) => id);
  }

  #select(clause: string, ...values: string[]): Task[] {
    const rows = this.#store.all<{ data: string }>(`SELECT data FROM tasks ${clause}`, ...values);
    return rows.map(({ data }) => JSON.parse(data));
  }
}
