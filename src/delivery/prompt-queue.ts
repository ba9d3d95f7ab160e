import type { AgentKind } from '../agents/kind.ts';
import type { Census } from '../census/census.ts';
import type { AgentRun } from '../census/run.ts';
import type { CensusSource } from '../census/source.ts';
import { isOutage } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import { Topic } from '../core/topic.ts';
import { sleep, withDeadline } from '../core/waiting.ts';
import type { Host } from '../hosts/host.ts';
import { probeBox } from '../panes/box-probe.ts';
import { type Keystrokes, keyboardOf, type PaneSnapshot } from '../panes/keyboard.ts';
import {
  completeIdentity,
  followPane,
  isReplaced,
  lookUpRun,
  observeRun,
  outageOf,
  type RunLookup,
  readBox,
} from './observation.ts';
import { isInFlight, isUnmatched, type Prompt } from './prompt.ts';
import type { PromptStore } from './prompt-store.ts';
import { applyRecords } from './record-matching.ts';
import { findEndCursors, isCoveredBy, type PromptRecords, readNewRecords } from './record-reading.ts';
import { advance, confirmTyped, findNext, isOccupied, markBegun, supersede, type TypingAction } from './transitions.ts';

const LEAST_GAP_MS = 15;
const FOLLOW_MS = 700;
const LINGER_MS = 60_000;
const STOP_GRACE_MS = 1500;

export type PromptQueueDependencies = {
  prompts: PromptStore;
  census: Census;
  log: Log;
  /** Whether the same words are on their way to another agent, whose record could be mistaken for this one's. */
  hasTwin(prompt: Prompt): boolean;
  /** Called for each prompt after each look. */
  review(prompt: Prompt): void;
};

/** One process's prompts, in order: looks at the run, lets the state machine decide, stores that, and then types. */
export class PromptQueue {
  readonly #open = new Map<string, Prompt>();
  readonly #parts: PromptQueueDependencies;
  readonly #woken = new Topic();
  #run: AgentRun | undefined;

  constructor(parts: PromptQueueDependencies) {
    this.#parts = parts;
  }

  get prompts(): Prompt[] {
    return [...this.#open.values()];
  }

  add(prompt: Prompt): void {
    this.#open.set(prompt.id, prompt);
    this.#woken.publish();
  }

  /** Changes an open prompt from outside, and looks again. */
  amend(id: string, change: (prompt: Prompt) => Prompt): void {
    this.#update(id, change);
    this.#woken.publish();
  }

  /** Runs until no prompt is open. Asked to stop, it still has a moment to finish one that is half typed. */
  async drive(stopping: AbortSignal, onDone: () => void): Promise<void> {
    let isFailing = false;
    let stopBy = Number.POSITIVE_INFINITY;
    while (this.#open.size > 0) {
      if (stopping.aborted) stopBy = Math.min(stopBy, performance.now() + STOP_GRACE_MS);
      const isHalfTyped = this.prompts.some((prompt) => isInFlight(prompt) && prompt.phase === 'pasted');
      if (stopping.aborted && (!isHalfTyped || performance.now() > stopBy)) break;
      await withDeadline(LINGER_MS, stopping, async (scope) => {
        // Listening begins before the look, so that nothing which happens during it is missed.
        const woken = Promise.race([this.#woken.next(scope), ...(this.#run ? [this.#run.activity.next(scope)] : [])]);
        let pauseMs = FOLLOW_MS;
        try {
          pauseMs = (await this.#look(stopping.aborted)) ? 0 : this.#choosePause();
          isFailing = false;
        } catch (error) {
          if (!isFailing) this.#parts.log.error({ err: error }, 'cannot follow a prompt');
          isFailing = true;
        }
        await Promise.all([sleep(LEAST_GAP_MS), Promise.race([woken, sleep(pauseMs, scope)])]);
      });
    }
    onDone();
  }

  #choosePause(): number {
    const flying = this.prompts.find(isInFlight)?.sending;
    if (flying) return Math.min((Date.now() - (flying.enteredAt ?? flying.at)) / 2, FOLLOW_MS / 3);
    if (this.#open.size === 0) return 0;
    // For one that was given up on long ago, only a record could still come, and that wakes the lane.
    const isDormant = ({ delivery_state, raiseAt, sending }: Prompt) =>
      delivery_state === 'delivery_unknown' && !raiseAt && Date.now() - (sending?.at ?? 0) > LINGER_MS;
    return this.prompts.every(isDormant) ? LINGER_MS : FOLLOW_MS;
  }

  /** Gives whether to look again at once. */
  async #look(isStopping: boolean): Promise<boolean> {
    const [first] = this.prompts;
    if (!first) return false;
    const { census } = this.#parts;
    const mayMove = this.prompts.some((prompt) => isInFlight(prompt) || prompt.reason === 'sending');
    const presence = await lookUpRun(first.pin, census, mayMove);
    try {
      const isAway = 'obstacle' in presence && presence.obstacle === 'machine_unreachable';
      const source = isAway ? undefined : census.findMachine(first.pin.machine)?.source;
      const { kind } = 'run' in presence ? completeIdentity(first.pin, presence.run) : first.pin;
      return await this.#move(presence, source, source?.runs.kindOf(kind), isStopping);
    } catch (error) {
      // Without the records, even an exit may have come after a turn that finished.
      if (!isOutage(error)) throw error;
      return this.#move(outageOf(first.pin), undefined, undefined, isStopping);
    }
  }

  async #move(presence: RunLookup, source: CensusSource | undefined, kind: AgentKind | undefined, isStopping: boolean) {
    const { hasTwin, review } = this.#parts;
    const run = 'run' in presence ? presence.run : undefined;
    this.#run = run;
    const news = source && kind ? await this.#readRecords(kind, source.runs.host, run) : [];
    if (news.some(({ more }) => more)) return true;

    const status = run?.inferred?.status ?? 'unknown';
    const next = isStopping ? undefined : findNext(this.prompts, status);
    const isProbed = next && run && source && (await this.#findsEmptyBox(next, source, run));
    const marks =
      next && source && kind && (!run || readBox(run, run.screen, next) !== 'draft')
        ? await findEndCursors(kind, source.runs.host, run?.records?.candidates ?? [])
        : [];
    const count = this.#open.size;
    for (const { id } of this.prompts) {
      const before = this.#open.get(id);
      if (!before) continue;
      const isNext = id === next?.id && !hasTwin(before);
      const { prompt, action } = advance(before, { ...this.#sightOf(before, presence, news), isProbed }, isNext);
      const isStarting = action !== undefined && !before.sending;
      let { pin } = prompt;
      if (run) pin = followPane(prompt.phase === 'queued' ? completeIdentity(pin, run) : pin, run);
      if (isStarting) for (const other of this.prompts) this.#update(other.id, supersede);
      const notes =
        isStarting && run?.records?.problem ? [...prompt.notes, 'records_unreadable' as const] : prompt.notes;
      review(this.#update(id, () => ({ ...prompt, pin, notes, ...(isStarting && { marks }) })) ?? prompt);
      if (action && run && source) return this.#type(source, run, before, action);
    }
    return this.#open.size < count;
  }

  /** Only in a task's own pane, and only once nothing but the unrecognised screen has held the prompt. */
  async #findsEmptyBox(prompt: Prompt, source: CensusSource, run: AgentRun): Promise<boolean> {
    const { ownBox } = prompt.pin;
    if (!ownBox || ownBox.isRecognised || prompt.reason !== 'screen_unrecognised') return false;
    if (readBox(run, run.screen, prompt) !== 'unknown') return false;
    const probe = await probeBox(keyboardOf(source), source.herdr, run);
    if (probe?.found !== 'box') return false;
    const label = ownBox.label ?? probe.label;
    this.#update(prompt.id, (now) => ({ ...now, pin: { ...now.pin, ownBox: { ...ownBox, label } } }));
    return probe.label === label;
  }

  #sightOf(prompt: Prompt, presence: RunLookup, news: PromptRecords[]) {
    const sight = { ...observeRun(prompt, presence, Date.now()), areRecordsRead: isCoveredBy(news, prompt) };
    const isWaiting = prompt.phase === 'queued' && sight.status !== 'blocked' && isOccupied(this.prompts, sight.status);
    return isWaiting ? { ...sight, status: 'working' as const } : sight;
  }

  async #readRecords(kind: AgentKind, host: Host, run: AgentRun | undefined): Promise<PromptRecords[]> {
    const { prompts } = this.#parts;
    const matcher = { normalise: kind.normalise, isSpent: (record: string) => prompts.isSpent(record) };
    const news = await readNewRecords(kind, host, this.prompts, run?.records?.candidates ?? []);
    for (const { id, source, steps, cursor } of news) {
      const before = this.#open.get(id);
      const after = this.#update(id, (prompt) => applyRecords(prompt, source, steps, cursor, matcher));
      if (!before || !after || !isUnmatched(before) || isUnmatched(after)) continue;
      run?.records?.claim(source);
      // The agent had moved to a new conversation unseen, before these were queued.
      const wasMisled = ({ phase, pin }: Prompt) => phase === 'queued' && pin.conversation === before.pin.conversation;
      for (const other of this.prompts.filter(wasMisled)) {
        this.#update(other.id, (prompt) => ({ ...prompt, pin: { ...prompt.pin, conversation: source.conversation } }));
      }
    }
    return news;
  }

  async #type(source: CensusSource, run: AgentRun, before: Prompt, action: TypingAction): Promise<boolean> {
    const { prompts } = this.#parts;
    const typed = await keyboardOf(source).type(run, before.pin.pid, (glimpse) => {
      const strokes = confirm(run, before, action, glimpse);
      if (strokes) prompts.hurry(() => this.#update(before.id, markBegun));
      return strokes;
    });
    if (typed.result === 'typed') this.#update(before.id, (prompt) => confirmTyped(prompt, action));
    if (typed.result === 'declined' || typed.result === 'refused') {
      const reason = typed.result === 'refused' && !before.sending ? typed.error.code : before.reason;
      this.#update(before.id, () => ({ ...before, reason }));
      await sleep(typed.result === 'refused' ? FOLLOW_MS : FOLLOW_MS / 7);
    }
    return true;
  }

  #update(id: string, change: (prompt: Prompt) => Prompt): Prompt | undefined {
    const before = this.#open.get(id);
    if (!before) return undefined;
    const after = change(before);
    this.#parts.prompts.save(before, after);
    if (after.phase === 'closed') this.#open.delete(id);
    else this.#open.set(id, after);
    return after;
  }
}

/** The last check, on a screen read a moment before the keys go. */
function confirm(
  run: AgentRun,
  prompt: Prompt,
  action: TypingAction,
  { pane, screen }: PaneSnapshot,
): Keystrokes | undefined {
  const box = readBox(run, screen, prompt);
  const isNewlyBlocked = pane.status === 'blocked' && run.pane.status !== 'blocked';
  // A false alarm of herdr's, at the words just pasted, passes once the census has weighed it.
  if (isNewlyBlocked) return undefined;
  if (action === 'enter') return box === 'ours' ? { keys: [screen?.submitKey ?? 'enter'] } : undefined;
  const hasBegunWork = screen?.busy || (pane.status === 'working' && run.pane.status !== 'working');
  const reported = pane.session?.value;
  if ((hasBegunWork && !prompt.isNow) || (reported !== run.foreignSession && isReplaced(prompt.pin, reported)))
    return undefined;
  if (action === 'paste') return box === 'empty' ? { paste: prompt.text } : undefined;
  return box === 'unread' || box === 'unknown' ? { submit: prompt.text } : undefined;
}
