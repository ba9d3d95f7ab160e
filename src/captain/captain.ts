import { once } from 'node:events';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { requireDirectory } from '../core/files.ts';
import { limits } from '../core/limits.ts';
import type { Log } from '../core/log.ts';
import { Topic } from '../core/topic.ts';
import { sleep } from '../core/waiting.ts';
import type { ModelSessionPool, TurnRequest } from './model-session.ts';
import { RunningTurn, type TurnRecorders } from './running-turn.ts';
import type { Progress } from './schemas.ts';
import type { TurnInputs } from './turn-inputs.ts';
import type { StoredTurn } from './turns.ts';

const RETRY_STORE_MS = 5000;

type CaptainDependencies = TurnRecorders & {
  sessions: ModelSessionPool;
  censusFor(turnId: string): Promise<TurnRequest['census']>;
  defaultDirectory(): string;
  inputs: TurnInputs;
  log: Log;
};

/** Runs each conversation's turns, one at a time and in order. Conversations do not wait for each other. */
export class Captain {
  readonly #deps: CaptainDependencies;
  readonly #running = new Map<string, RunningTurn>();
  readonly #draining = new Map<string, Promise<void>>();
  readonly #closing = new AbortController();
  readonly #lastTurns = new Set<string>();
  readonly #turnEnded = new Topic();
  #holds = 0;

  constructor(deps: CaptainDependencies) {
    this.#deps = deps;
  }

  /** Starts the open turns. One that a crash cut short is continued, never run again. */
  recover(): void {
    for (const conversation of new Set(this.#deps.turns.listOpen().map((turn) => turn.conversation)))
      this.advance(conversation);
  }

  /** Call after a turn has been queued. */
  advance(conversation: string): void {
    this.#running.get(conversation)?.offerSteering();
    if (this.#draining.has(conversation)) return;
    // Deferred, so that the entry exists before `#drain` can delete it.
    const drained = Promise.resolve().then(() => this.#drain(conversation));
    this.#draining.set(conversation, drained);
  }

  progressOf(conversation: string): Progress | null {
    return this.#running.get(conversation)?.progress ?? null;
  }

  /** Stops the given turn, or the running one, and returns its id. */
  interrupt(conversation: string, turnId?: string): string | null {
    const { turns } = this.#deps;
    const running = this.#running.get(conversation);
    const turn = turnId ? turns.require(turnId) : running?.turn;
    if (!turn || turn.ended_at || turn.conversation !== conversation) return null;
    const reason = new ClankieError('turn_interrupted', 'The turn was interrupted.');
    const isWaiting = turn.state === 'queued' && turn.id !== running?.turn.id;
    // An offered steering message can be withdrawn only by stopping the turn that it was offered to.
    if (!isWaiting || running?.hasOffered(turn.id)) running?.stop(reason);
    if (isWaiting) turns.end(turn.id, { reply: null, usage: null, error: reason.toJSON() });
    return turn.id;
  }

  /** For a restart: lets the given turn end, starts no more, and gives other running turns a while to end. */
  async finishAfter(turnId: string): Promise<void> {
    if ([...this.#running.values()].some(({ turn }) => turn.id === turnId)) this.#lastTurns.add(turnId);
    else this.#closing.abort();
    if (!this.#closing.signal.aborted) await once(this.#closing.signal, 'abort');
    await Promise.race([Promise.all(this.#draining.values()), sleep(limits.restartWaitSeconds * 1000)]);
  }

  /** Starts no turn until `release`. `finish` waits for those that run. */
  hold() {
    this.#holds++;
    const count = () => this.#running.size;
    return {
      count,
      finish: async (signal: AbortSignal) => count() === 0 || this.#turnEnded.until(signal, () => count() === 0),
      release: (): void => {
        if (--this.#holds === 0 && !this.#closing.signal.aborted) this.recover();
      },
    };
  }

  async stop(): Promise<void> {
    this.#closing.abort();
    for (const running of this.#running.values()) running.stop(cutShort());
    await Promise.all(this.#draining.values());
  }

  async #drain(conversation: string): Promise<void> {
    const { turns, log } = this.#deps;
    let hasFailed = false;
    while (!this.#closing.signal.aborted && this.#holds === 0) {
      try {
        const next = turns.listOpen(conversation).find(({ joined }) => !joined);
        if (!next) break;
        // Give up on a turn that may be what crashes the service, or whose ending could not be stored.
        const shouldGiveUp = next.state === 'running' && (hasFailed || next.continuations >= limits.continuations);
        if (shouldGiveUp) turns.end(next.id, { reply: null, usage: next.usage, error: cutShort().toJSON() });
        else await this.#run(next);
      } catch (error) {
        if (!hasFailed) log.error({ err: error, conversation }, 'cannot record a turn');
        hasFailed = true;
        await sleep(RETRY_STORE_MS, this.#closing.signal);
      }
    }
    this.#draining.delete(conversation);
  }

  async #run(turn: StoredTurn): Promise<void> {
    const { turns, log } = this.#deps;
    const running = new RunningTurn(turn, this.#deps);
    this.#running.set(turn.conversation, running);
    try {
      if (turn.state === 'running') turns.continue(turn);
      else turns.start(turn);
      const outcome = await this.#callModel(running).catch((error) => {
        if (!(error instanceof ClankieError)) log.error({ err: error, turn_id: turn.id }, 'a turn broke');
        return toClankieError(error);
      });
      const ending = running.conclude(outcome);
      turns.end(turn.id, ending);
      const fields = { conversation: turn.conversation, turn_id: turn.id, tokens: ending.usage?.total_tokens };
      if (ending.error) log.warn({ ...fields, code: ending.error.code }, 'turn ended early');
      else log.info(fields, 'turn finished');
    } finally {
      this.#running.delete(turn.conversation);
      this.#turnEnded.publish();
      if (this.#lastTurns.has(turn.id)) this.#closing.abort();
    }
  }

  async #callModel(running: RunningTurn): Promise<string> {
    const { conversations, sessions, inputs, censusFor, defaultDirectory } = this.#deps;
    const { id, conversation, workspace } = running.turn;
    const cwd = workspace
      ? requireDirectory(workspace, 'Give the conversation another with `clankie ask --workspace DIR`.')
      : requireDirectory(defaultDirectory(), 'Run `clankie workdir set PATH`.');
    const input = { text: inputs.textFor(running.turn), note: inputs.catchUpFor(conversation) };
    return sessions.use(conversations.require(conversation).file, cwd, async (session) =>
      running.run(session, { ...input, census: await censusFor(id), caller: inputs.callerFor(id) }),
    );
  }
}

const cutShort = () => new ClankieError('turn_cut_short', 'The service stopped in the middle of this turn.');
