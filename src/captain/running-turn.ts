import { addCounts, NO_USAGE, type Usage } from '../census/tokens.ts';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { clip } from '../core/text.ts';
import type { Conversations } from './conversations.ts';
import type { ModelEvent, ModelSession, TurnRequest } from './model-session.ts';
import type { Message, Progress } from './schemas.ts';
import type { StoredTurn, TurnResult, Turns } from './turns.ts';

export type UsageMeter = { add(turn: StoredTurn, usage: Usage): void; isSpent(): boolean };

export type TurnRecorders = { turns: Turns; conversations: Conversations; meter: UsageMeter };

/** One turn while it runs: writes what the model does into the transcript, and passes steering messages in. */
export class RunningTurn {
  readonly turn: StoredTurn;
  readonly progress: Progress;
  readonly #deps: TurnRecorders;
  readonly #stopper = new AbortController();
  readonly #tools = new Map<string, Message>();
  readonly #offered: StoredTurn[] = [];
  #session: ModelSession | undefined;
  #usage: Usage;
  #requests = 0;

  constructor(turn: StoredTurn, deps: TurnRecorders) {
    this.turn = turn;
    this.progress = { turn_id: turn.id, partial: '', activity: 'thinking' };
    this.#deps = deps;
    this.#usage = turn.usage ?? NO_USAGE;
  }

  async run(session: ModelSession, request: Omit<TurnRequest, 'signal' | 'onEvent'>): Promise<string> {
    const { signal } = this.#stopper;
    if (signal.aborted) return '';
    this.#session = session;
    const onEvent = (event: ModelEvent) => {
      try {
        this.#handle(event);
      } catch (error) {
        this.stop(toClankieError(error));
      }
    };
    return session.runTurn({ ...request, signal, onEvent });
  }

  /** `outcome` is what `run` returned or threw. The first reason for stopping wins. */
  conclude(outcome: string | ClankieError): TurnResult {
    const stopped: ClankieError | undefined = this.#stopper.signal.reason;
    const error = stopped ?? (outcome instanceof ClankieError ? outcome : undefined);
    return { reply: error ? null : String(outcome), usage: this.#usage, error: error?.toJSON() };
  }

  stop(reason: ClankieError): void {
    this.#stopper.abort(reason);
  }

  hasOffered(turnId: string): boolean {
    return this.#offered.some(({ id }) => id === turnId);
  }

  /** Offers the model each queued message that asks to steer. One that it does not take gets its own turn. */
  offerSteering(): void {
    // A woken turn has fewer grants, so the owner's message waits for a turn of its own.
    if (this.turn.origin !== 'owner') return;
    if (!this.#session || this.#requests === 0 || this.#stopper.signal.aborted) return;
    for (const turn of this.#deps.turns.listOpen(this.turn.conversation)) {
      const canJoin = turn.steer && turn.state === 'queued' && turn.workspace === this.turn.workspace;
      if (!canJoin || this.hasOffered(turn.id) || !this.#session.steer(turn.text)) continue;
      this.#offered.push(turn);
    }
  }

  #handle(event: ModelEvent): void {
    const { turns, conversations, meter } = this.#deps;
    const { id: turn_id, conversation } = this.turn;
    const add = (role: Message['role'], text: string, tool?: Message['tool']) =>
      conversations.add(conversation, { turn_id, role, text, tool });
    switch (event.type) {
      case 'request':
        turns.markInHistory(this.turn);
        this.#setActivity('thinking');
        if (++this.#requests > limits.requestsPerTurn) {
          const message = `The turn was stopped after ${limits.requestsPerTurn} model calls.`;
          throw new ClankieError('limit_exceeded', message, { hint: 'Say "go on" to continue.' });
        }
        if (this.turn.origin !== 'owner' && meter.isSpent()) {
          throw new ClankieError('budget_reached', 'The turn was stopped at captain.dailyTokens.');
        }
        this.offerSteering();
        break;
      case 'steered': {
        const joining = this.#offered.shift();
        if (joining) turns.start(joining, turn_id);
        break;
      }
      case 'delta':
        this.#setActivity(null);
        this.progress.partial += event.text;
        conversations.announce(conversation, { type: 'delta', turn_id, text: event.text });
        break;
      case 'message':
        if (event.text || this.progress.partial) add('captain', event.text || this.progress.partial);
        this.progress.partial = '';
        break;
      case 'tool_started': {
        const input = clip(JSON.stringify(event.input ?? {}), limits.transcriptToolCharacters);
        this.#tools.set(event.id, add('tool', '', { name: event.name, input, state: 'running' }));
        this.#setActivity(`running ${event.name}`);
        break;
      }
      case 'tool_ended': {
        const started = this.#tools.get(event.id);
        const output = clip(event.output, limits.transcriptToolCharacters);
        if (started) conversations.endTool(conversation, started, event.ok ? 'ok' : 'error', output);
        break;
      }
      case 'activity':
        this.#setActivity(event.activity);
        break;
      case 'notice':
        add('notice', event.text);
        break;
      case 'usage':
        this.#usage = addCounts(this.#usage, event.usage);
        turns.saveUsage(turn_id, this.#usage, () => meter.add(this.turn, event.usage));
    }
  }

  #setActivity(activity: string | null): void {
    if (this.progress.activity === activity) return;
    this.progress.activity = activity;
    const { id: turn_id, conversation } = this.turn;
    this.#deps.conversations.announce(conversation, { type: 'activity', turn_id, activity });
  }
}
