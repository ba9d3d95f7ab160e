import { codeOf } from '../core/errors.ts';
import type { ModelSession, OpenModelSession } from './model-session.ts';

const KEPT_OPEN = 4;

/** Keeps the last few conversations' minds open, since opening one reads its whole history. */
export class ModelSessionPool {
  readonly #open: OpenModelSession;
  readonly #describeSettings: () => string;
  readonly #idle = new Map<string, { mind: ModelSession; openedFor: string }>();

  /** A mind is opened again when what `describeSettings` gives has changed. */
  constructor(open: OpenModelSession, describeSettings: () => string) {
    this.#open = open;
    this.#describeSettings = describeSettings;
  }

  async use<T>(file: string, cwd: string, work: (mind: ModelSession) => Promise<T>): Promise<T> {
    const openedFor = `${cwd}\0${this.#describeSettings()}`;
    if (this.#idle.get(file)?.openedFor !== openedFor) this.forget(file);
    const mind = this.#idle.get(file)?.mind ?? (await this.#open({ file, cwd }));
    this.#idle.delete(file);
    let isBroken = false;
    try {
      return await work(mind);
    } catch (error) {
      // After a write that failed, it no longer matches its file, which may end in half a line.
      isBroken = codeOf(error) !== 'provider_error';
      throw error;
    } finally {
      this.#idle.set(file, { mind, openedFor });
      if (isBroken || mind.hasCompacted) this.forget(file);
      for (const oldest of [...this.#idle.keys()].slice(0, -KEPT_OPEN)) this.forget(oldest);
    }
  }

  forget(file: string): void {
    this.#idle.get(file)?.mind.close();
    this.#idle.delete(file);
  }
}
