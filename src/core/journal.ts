import * as z from 'zod';
import { jsonColumn } from './columns.ts';
import { ClankieError } from './errors.ts';
import type { EventFields, EventType, JournalEvent } from './events.ts';
import { now } from './ids.ts';
import type { Store } from './store.ts';
import { Topic } from './topic.ts';

const PAGE = 500;

// The fields are not checked again: `append` is typed, and an older event is passed on as it was written.
const eventRow = z
  .object({ cursor: z.int(), at: z.string(), type: z.string(), data: jsonColumn(z.looseObject({})) })
  .transform(({ data, ...event }) => ({ ...event, ...data }) as JournalEvent);

/** The ordered log of events. Append inside the transaction that changes the state. */
export class Journal {
  readonly #store: Store;
  readonly #appended = new Topic();
  readonly #handlers = new Map<EventType, ((fields: never) => void)[]>();

  constructor(store: Store) {
    this.#store = store;
  }

  append<Type extends EventType>(type: Type, fields: EventFields[Type]): void {
    this.#store.transaction(() => {
      this.#store.run('INSERT INTO journal (at, type, data) VALUES (?, ?, ?)', now(), type, JSON.stringify(fields));
      for (const handler of this.#handlers.get(type) ?? []) handler(fields as never);
      this.#store.afterCommit(() => this.#appended.publish());
    });
  }

  /** Runs `handler` inside the transaction of each new event of a type, so that what it stores commits with the event. */
  onAppend<Type extends EventType>(type: Type, handler: (fields: EventFields[Type]) => void): void {
    this.#handlers.set(type, [...(this.#handlers.get(type) ?? []), handler]);
  }

  /** The cursor of the newest event, or 0. */
  head(): number {
    return this.#store.number("SELECT seq FROM sqlite_sequence WHERE name = 'journal'");
  }

  /** The oldest cursor from which nothing is missing. */
  floor(): number {
    const oldest = this.#store.number('SELECT min(cursor) FROM journal');
    return oldest ? oldest - 1 : this.head();
  }

  read(since: number, limit = PAGE): JournalEvent[] {
    const [floor, head] = [this.floor(), this.head()];
    if (since < floor || since > head) {
      const message = `Cursor ${since} is not in the journal, which can be read from ${floor} to ${head}.`;
      throw new ClankieError('cursor_expired', message, { oldest_cursor: floor, newest_cursor: head });
    }
    return this.#store.rows(eventRow, 'SELECT * FROM journal WHERE cursor > ? ORDER BY cursor LIMIT ?', since, limit);
  }

  /** Events after `since`, at the reader's own pace. With `live` it waits for more until the signal aborts. */
  async *follow(since: number, live: boolean, signal: AbortSignal): AsyncGenerator<JournalEvent> {
    for (let cursor = since; !signal.aborted; ) {
      const events = this.read(cursor);
      if (events.length === 0 && !live) return;
      if (events.length === 0) await this.#appended.next(signal);
      yield* events;
      cursor = events.at(-1)?.cursor ?? cursor;
    }
  }

  /** Drops from the old end only, so that what remains has no gaps. */
  prune(before: string, keep: number): void {
    const firstRecent = this.#store.number('SELECT cursor FROM journal WHERE at >= ? ORDER BY cursor LIMIT 1', before);
    const next = this.head() + 1;
    this.#store.run('DELETE FROM journal WHERE cursor < ?', Math.max(firstRecent || next, next - keep));
  }
}
