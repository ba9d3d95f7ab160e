import type { EndedStep } from '../kind.ts';
import type { Fields } from './json.ts';

const MAX_JOBS = 20;

/** Tracks a turn's background commands in the parser's memory, for agents that wake when one ends. */
export function backgroundJobs(memory: Fields) {
  const running = Array.isArray(memory.jobs) ? memory.jobs : [];
  return {
    start(id: string): void {
      memory.jobs = [...running, id.slice(0, 40)].slice(-MAX_JOBS);
    },
    end(ids: unknown[]): void {
      memory.jobs = running.filter((id) => !ids.includes(id));
    },
    /** Call at a new prompt: an earlier turn's job may have died with the agent, which leaves no record. */
    forget(): void {
      delete memory.jobs;
    },
    mark: (ending: EndedStep): EndedStep =>
      running.length > 0 && ending.outcome === 'finished' ? { ...ending, background: 'wakes' } : ending,
  };
}
