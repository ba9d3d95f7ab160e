import type { FeedEvent, Message, Turn } from '../client/types.ts';
import type { Failure } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { clip, clipStart } from '../core/text.ts';
import type { Drawing } from './view/lines.ts';

export const TRANSCRIPT_LIMITS = {
  entries: limits.consoleMessages,
  characters: limits.consoleCharacters,
  charactersEach: limits.consoleMessageCharacters,
};

/** A message, or a note that only this console shows. Entries are immutable, so their drawings can be cached. */
export type TranscriptEntry = { order: number; message?: Message; failure?: Failure; note?: Drawing };

/** The newest part of one conversation, built from its feed. */
export class Transcript {
  entries: readonly TranscriptEntry[] = [];
  /** The turns that have not ended, oldest first. */
  readonly turns = new Map<string, Turn>();
  partial = '';
  /** Notes made while a reply streams. They are drawn below it, and become entries when it ends. */
  pendingNotes: readonly TranscriptEntry[] = [];
  activity: string | null = null;
  hasEarlier = false;
  // Notes made before the first snapshot sort after all its messages.
  #lastId = Number.POSITIVE_INFINITY;

  get running(): Turn | undefined {
    return [...this.turns.values()].find(({ state, joined }) => state === 'running' && !joined);
  }

  apply(event: FeedEvent): void {
    switch (event.type) {
      case 'snapshot':
        this.hasEarlier = event.has_earlier ?? false;
        this.#replace(event.messages);
        this.turns.clear();
        for (const turn of event.turns) this.#applyTurn(turn);
        this.partial = clipStart(event.progress?.partial ?? '', TRANSCRIPT_LIMITS.charactersEach);
        this.activity = event.progress?.activity ?? null;
        break;
      case 'message':
        this.#applyMessage(event.message);
        break;
      case 'turn':
        this.#applyTurn(event.turn);
        break;
      case 'delta':
        this.partial = clipStart(this.partial + event.text, TRANSCRIPT_LIMITS.charactersEach);
        break;
      case 'activity':
        this.activity = event.activity;
    }
    if (!this.partial && this.pendingNotes.length > 0) this.#appendNotes(this.pendingNotes);
  }

  addNote(note: Drawing): void {
    const notes = [...this.pendingNotes, { order: 0, note }].slice(-TRANSCRIPT_LIMITS.entries);
    if (this.partial) this.pendingNotes = notes;
    else this.#appendNotes(notes);
  }

  /** Adds the turn's error, with its code and hint, to the notice that holds only the message. */
  attachFailure({ id, error }: Turn): void {
    if (!error) return;
    this.entries = this.entries.map((entry) => {
      const { role, turn_id, text } = entry.message ?? {};
      const isItsNotice = role === 'notice' && turn_id === id && text === error.message;
      return isItsNotice ? { ...entry, failure: error } : entry;
    });
  }

  #appendNotes(notes: readonly TranscriptEntry[]): void {
    this.pendingNotes = [];
    this.#setEntries([...this.entries, ...notes.map((note) => ({ ...note, order: this.#lastId + 0.5 }))]);
  }

  #replace(messages: Message[]): void {
    this.#lastId = messages.at(-1)?.id ?? 0;
    const notes = this.entries
      .filter(({ note }) => note)
      .map((entry) => ({ ...entry, order: Math.min(entry.order, this.#lastId + 0.5) }));
    this.#setEntries([...messages.map(toEntry), ...notes].sort((one, other) => one.order - other.order));
  }

  #applyMessage(message: Message): void {
    if (message.role === 'captain') this.partial = '';
    if (message.id <= this.#lastId) {
      this.#setEntries(this.entries.map((entry) => (entry.message?.id === message.id ? toEntry(message) : entry)));
      return;
    }
    this.#lastId = message.id;
    this.#setEntries([...this.entries, toEntry(message)]);
  }

  #applyTurn(turn: Turn): void {
    const wasRunning = this.running?.id;
    if (turn.ended_at) this.turns.delete(turn.id);
    else this.turns.set(turn.id, { ...turn, text: clip(turn.text, 1000) });
    this.attachFailure(turn);
    if (this.running?.id === wasRunning) return;
    this.partial = '';
    this.activity = null;
  }

  #setEntries(entries: TranscriptEntry[]): void {
    let room = TRANSCRIPT_LIMITS.characters;
    const lastDropped = entries.findLastIndex(({ message }, at) => {
      room -= message?.text.length ?? 0;
      return room < 0 || entries.length - at > TRANSCRIPT_LIMITS.entries;
    });
    this.hasEarlier ||= lastDropped >= 0;
    this.entries = entries.slice(lastDropped + 1);
  }
}

function toEntry(message: Message): TranscriptEntry {
  if (message.text.length <= TRANSCRIPT_LIMITS.charactersEach) return { order: message.id, message };
  // A slice would keep the whole text alive.
  const start = structuredClone(clip(message.text, TRANSCRIPT_LIMITS.charactersEach));
  return { order: message.id, message: { ...message, text: `${start}\n\n(\`clankie history\` has the rest.)` } };
}
