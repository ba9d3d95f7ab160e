import type { CensusView } from '../census/text.ts';
import type { Usage } from '../census/tokens.ts';
import type { Caller } from '../core/callers.ts';
import { codeOf } from '../core/errors.ts';

export type ModelEvent =
  | { type: 'request' }
  | { type: 'steered' }
  | { type: 'delta'; text: string }
  | { type: 'message'; text: string }
  | { type: 'tool_started'; id: string; name: string; input: unknown }
  | { type: 'tool_ended'; id: string; ok: boolean; output: string }
  | { type: 'activity'; activity: string | null }
  | { type: 'notice'; text: string }
  | { type: 'usage'; usage: Usage };

export type TurnRequest = {
  text: string;
  /** Goes into the history before `text`. */
  note: string | undefined;
  caller: Caller;
  /** Asked before each request to the model. Undefined while the fleet cannot be seen. */
  census(): CensusView | undefined;
  signal: AbortSignal;
  /** `request` comes before each model request, once all earlier text is in the history. `steered` comes in order. */
  onEvent(event: ModelEvent): void;
};

/** The model's side of one conversation. */
export type ModelSession = {
  /** Returns the reply, or throws `provider_error`. Returns early when the signal aborts. */
  runTurn(turn: TurnRequest): Promise<string>;
  /** Offers a message to the running turn, unless it is too long. It is dropped if the turn ends first. */
  steer(text: string): boolean;
  /** The history was compacted, so reopening the session would free memory. */
  readonly hasCompacted: boolean;
  close(): void;
};

export type SessionProvider = {
  open(where: { file: string; cwd: string }): Promise<ModelSession>;
  /** A session is reopened when this changes. */
  describeSettings(): string;
};

const KEPT_OPEN = 4;

export type ModelSessionPool = ReturnType<typeof createSessionPool>;

/** Keeps the last few conversations' sessions open, since opening one reads its whole history. */
export function createSessionPool(provider: SessionProvider) {
  const idle = new Map<string, { session: ModelSession; openedFor: string }>();

  async function use<T>(file: string, cwd: string, work: (session: ModelSession) => Promise<T>): Promise<T> {
    const openedFor = `${cwd}\0${provider.describeSettings()}`;
    if (idle.get(file)?.openedFor !== openedFor) forget(file);
    const session = idle.get(file)?.session ?? (await provider.open({ file, cwd }));
    idle.delete(file);
    let isBroken = false;
    try {
      return await work(session);
    } catch (error) {
      // After a failed write the session no longer matches its file, which may end in half a line.
      isBroken = codeOf(error) !== 'provider_error';
      throw error;
    } finally {
      idle.set(file, { session, openedFor });
      if (isBroken || session.hasCompacted) forget(file);
      for (const oldest of [...idle.keys()].slice(0, -KEPT_OPEN)) forget(oldest);
    }
  }

  function forget(file: string): void {
    idle.get(file)?.session.close();
    idle.delete(file);
  }

  return { use, forget };
}
