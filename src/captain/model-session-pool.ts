import { codeOf } from '../core/errors.ts';
import type { ModelSession, OpenModelSession } from './model-session.ts';

const KEPT_OPEN = 4;

/** Keeps the last few conversations' sessions open, since opening one reads its whole history. */
export class ModelSessionPool {
  readonly #open: OpenModelSession;
  readonly #describeSettings: () => string;
  readonly #idle = new Map<string, { session: ModelSession; openedFor: string }>();

  /** A session is reopened when the result of `describeSettings` changes. */
  constructor(open: OpenModelSession, describeSettings: () => string) {
    this.#open = open;
    this.#describeSettings = describeSettings;
  }

  async use<T>(file: string, cwd: string, work: (session: ModelSession) => Promise<T>): Promise<T> {
    const openedFor = `${cwd}\0${this.#describeSettings()}`;
    if (this.#idle.get(file)?.openedFor !== openedFor) this.forget(file);
    const session = this.#idle.get(file)?.session ?? (await this.#open({ file, cwd }));
    this.#idle.delete(file);
    let isBroken = false;
    try {
      return await work(session);
    } catch (error) {
      // After a failed write the session no longer matches its file, which may end in half a line.
      isBroken = codeOf(error) !== 'provider_error';
      throw error;
    } finally {
      this.#idle.set(file, { session, openedFor });
      if (isBroken || session.hasCompacted) this.forget(file);
      for (const oldest of [...this.#idle.keys()].slice(0, -KEPT_OPEN)) this.forget(oldest);
    }
  }

  forget(file: string): void {
    this.#idle.get(file)?.session.close();
    this.#idle.delete(file);
  }
}
