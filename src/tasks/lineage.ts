import type { Task } from './task.ts';

export type Find = (id: string) => Task | undefined;

/** What a task's branch holds that is not its own work. */
export type Lineage = {
  /** Commits that it took from its base, or from tasks that have landed. If the base loses one, it must not come back. */
  baseCommits: string[];
  /** The commits that it took from tasks that have not landed. They land with it. */
  builtOn: { id: string; commit: string }[];
};

/** For a task that starts from the commits of others. */
export function inheritLineage(earlier: Task[], find: Find): Lineage {
  const all = earlier.map((each) => updateLineage(each, find));
  const builtOn = all.flatMap(({ id, commit, builtOn }) => [...builtOn, ...(commit ? [{ id, commit }] : [])]);
  return {
    baseCommits: [...new Set(all.flatMap(({ baseCommits }) => baseCommits))],
    builtOn: [...new Map(builtOn.map((each) => [`${each.id} ${each.commit}`, each])).values()],
  };
}

/** Counts what the task took from tasks that have landed since as the base's. Gives the same task if none has. */
export function updateLineage(task: Task, find: Find): Task & Lineage {
  const { baseCommits, builtOn } = { ...guessLineage(task, find), ...task };
  // A task is forgotten only once its work is in the base.
  const open = builtOn.filter(({ id }) => find(id) && find(id)?.ending?.state !== 'landed');
  if (task.builtOn?.length === open.length && task.baseCommits) return task as Task & Lineage;
  const landed = builtOn.map(({ commit }) => commit).filter((commit) => !open.some((each) => each.commit === commit));
  return { ...task, baseCommits: [...new Set([...baseCommits, ...landed])], builtOn: open };
}

export const addBaseCommits = (task: Task, ...commits: string[]): Task => ({
  ...task,
  baseCommits: [...new Set([...(task.baseCommits ?? []), ...commits])],
});

/** For a task that was stored without one: its start stands for all that it follows. */
function guessLineage({ start, after, builtOn }: Task, find: Find): Lineage {
  if (!start || builtOn) return { baseCommits: [], builtOn: [] };
  const ids = new Set(after);
  for (const id of ids) for (const next of find(id)?.after ?? []) ids.add(next);
  return { baseCommits: ids.size > 0 ? [] : [start], builtOn: [...ids].map((id) => ({ id, commit: start })) };
}
