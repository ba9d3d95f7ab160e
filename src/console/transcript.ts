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

/** A message, or a note that only this console shows. An entry that changes is replaced, so its drawing can be cached. */
export type TranscriptEntry = { order: number; message?: Message; failure?: Failure; note?: Drawing };

/** The newest part of one conversation, as its feed tells it. */
export class Transcript {
  entries: readonly TranscriptEntry[] = [];
  /** The turns that have not ended, oldest first. */
  readonly turns = new Map<string, Turn>();
  partial = '';
  /** Notes made while a reply streams. They stay below it, where they can be seen, and join the entries after it. */
  pendingNotes: readonly TranscriptEntry[] = [];
  activity: string | null = null;
  hasEarlier = false;
  // Notes made before the first snapshot belong after all that it brings.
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
        for (const turn of event.turns) this.#takeTurn(turn);
        this.partial = clipStart(event.progress?.partial ?? '', TRANSCRIPT_LIMITS.charactersEach);
        this.activity = event.progress?.activity ?? null;
        break;
      case 'message':
        this.#takeMessage(event.message);
        break;
      case 'turn':
        this.#takeTurn(event.turn);
        break;
      case 'delta':
        this.partial = clipStart(this.partial + event.text, TRANSCRIPT_LIMITS.charactersEach);
        break;
      case 'activity':
        this.activity = event.activity;
    }
    if (!this.partial && this.pendingNotes.length > 0) this.#settle(this.pendingNotes);
  }

  addNote(note: Drawing): void {
    const notes = [...this.pendingNotes, { order: 0, note }].slice(-TRANSCRIPT_LIMITS.entries);
    if (this.partial) this.pendingNotes = notes;
    else this.#settle(notes);
  }

  /** The notice of a failure holds only its message. The turn has the code and the hint. */
  attachFailure({ id, error }: Turn): void {
    if (!error) return;
    this.entries = this.entries.map((entry) => {
      const { role, turn_id, text } = entry.message ?? {};
      const isIt = role === 'notice' && turn_id === id && text === error.message;
      return isIt ? { ...entry, failure: error as Failure } : entry;
    });
  }

  #settle(notes: readonly TranscriptEntry[]): void {
    this.pendingNotes = [];
    this.#keep([...this.entries, ...notes.map((note) => ({ ...note, order: this.#lastId + 0.5 }))]);
  }

  #replace(messages: Message[]): void {
    this.#lastId = messages.at(-1)?.id ?? 0;
    const notes = this.entries
      .filter(({ note }) => note)
      .map((entry) => ({ ...entry, order: Math.min(entry.order, this.#lastId + 0.5) }));
    this.#keep([...messages.map(toEntry), ...notes].sort((one, other) => one.order - other.order));
  }

  #takeMessage(message: Message): void {
    if (message.role === 'captain') this.partial = '';
    if (message.id <= this.#lastId) {
      this.#keep(this.entries.map((entry) => (entry.message?.id === message.id ? toEntry(message) : entry)));
      return;
    }
    this.#lastId = message.id;
    this.#keep([...this.entries, toEntry(message)]);
  }

  #takeTurn(turn: Turn): void {
    const wasRunning = this.running?.id;
    if (turn.ended_at) this.turns.delete(turn.id);
    else this.turns.set(turn.id, { ...turn, text: clip(turn.text, 1000) });
    this.attachFailure(turn);
    if (this.running?.id === wasRunning) return;
    this.partial = '';
    this.activity = null;
  }

  #keep(entries: TranscriptEntry[]): void {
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
