import type { EndedStep } from '../kind.ts';
import type { Fields } from './json.ts';

const MOST_JOBS = 20;

/** The commands that a turn has left running, kept in a parser's memory, for an agent that wakes when one ends. */
export function backgroundJobs(memory: Fields) {
  const running = Array.isArray(memory.jobs) ? memory.jobs : [];
  return {
    start(id: string): void {
      memory.jobs = [...running, id.slice(0, 40)].slice(-MOST_JOBS);
    },
    end(ids: unknown[]): void {
      memory.jobs = running.filter((id) => !ids.includes(id));
    },
    /** At a new prompt. A job of an earlier turn may have died with the agent, which records nothing. */
    forget(): void {
      delete memory.jobs;
    },
    mark: (ending: EndedStep): EndedStep =>
      running.length > 0 && ending.outcome === 'finished' ? { ...ending, background: 'wakes' } : ending,
  };
}
