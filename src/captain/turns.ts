import type { Usage } from '../census/tokens.ts';
import { ClankieError, type Failure } from '../core/errors.ts';
import type { EventType } from '../core/events.ts';
import { newId, now } from '../core/ids.ts';
import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import { fromColumn, type Store, toColumn } from '../core/store.ts';
import type { Conversations } from './conversations.ts';
import type { Turn } from './schemas.ts';

export const UNFINISHED = 'The turn was cut off first. The outcome is unknown.';

// Endings after which the model's history may lack the result of a call that was made.
const BREAKS = ['turn_cut_short', 'disk_full', 'file_error', 'internal'];

/** `heard` says that the turn's text is in the model's own history. `continuations` counts the crashes in it. */
export type StoredTurn = Turn & { workspace: string | null; heard: boolean; continuations: number };
export type TurnResult = { reply: string | null; usage: Usage | null; error?: Failure };

type Row = Omit<StoredTurn, 'steer' | 'heard' | 'usage' | 'error'> & {
  position: number;
  steer: number;
  heard: number;
  is_owed: number;
  usage: string | null;
  error: string | null;
};

/** The life of each turn. Every step is one transaction with its journal entry and its lines in the transcript. */
export class Turns {
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #conversations: Conversations;

  constructor(store: Store, journal: Journal, conversations: Conversations) {
    this.#store = store;
    this.#journal = journal;
    this.#conversations = conversations;
  }

  find(id: string): StoredTurn | undefined {
    const row = this.#store.get<Row>('SELECT * FROM turns WHERE id = ?', id);
    return row && toTurn(row);
  }

  require(id: string): StoredTurn {
    const turn = this.find(id);
    if (!turn) throw new ClankieError('not_found', `There is no turn ${id}.`);
    return turn;
  }

  /** Those not ended, in the order in which they came. */
  listOpen(conversation?: string): StoredTurn[] {
    const sql = `SELECT * FROM turns INDEXED BY open_turns
      WHERE ended_at IS NULL AND conversation = coalesce(?, conversation) ORDER BY position`;
    return this.#store.all<Row>(sql, conversation ?? null).map(toTurn);
  }

  /** Ended turns that the model has yet to be told about, newest first. */
  *listUnreported(conversation: string): Generator<StoredTurn> {
    const sql = 'SELECT * FROM turns INDEXED BY owed_turns WHERE conversation = ? AND is_owed ORDER BY position DESC';
    for (const row of this.#store.iterate<Row>(sql, conversation)) yield toTurn(row);
  }

  enqueue(draft: Pick<Turn, 'conversation' | 'text' | 'steer' | 'origin'> & { workspace?: string }): StoredTurn {
    return this.#store.transaction(() => {
      const { conversation, text, steer, origin } = draft;
      if (this.listOpen(conversation).length >= limits.queuedTurns) {
        throw new ClankieError('limit_exceeded', `${limits.queuedTurns} turns are waiting in "${conversation}".`);
      }
      const { workspace } = this.#conversations.touch(conversation, draft.workspace);
      const id = newId('t');
      this.#store.run(
        `INSERT INTO turns (id, conversation, text, workspace, steer, origin, state, created_at)
         VALUES (?, ?, ?, ?, ?, ?, 'queued', ?)`,
        ...[id, conversation, text, workspace, Number(steer), origin, now()],
      );
      return this.#record('turn.queued', id);
    });
  }

  /** Starts a turn of its own, or lets it steer the one that runs. */
  start({ id, conversation, text, origin }: StoredTurn, joined: string | null = null): void {
    this.#store.transaction(() => {
      this.#store.run("UPDATE turns SET state = 'running', joined = ? WHERE id = ?", joined, id);
      this.#record('turn.started', id);
      this.#conversations.add(conversation, { turn_id: id, role: origin, text });
    });
  }

  /** Takes up a turn that was running when the service died. */
  continue(turn: StoredTurn): void {
    const { id, conversation } = turn;
    this.#store.transaction(() => {
      this.#store.run('UPDATE turns SET continuations = continuations + 1 WHERE id = ?', id);
      this.#endTools(turn);
      const text = 'The service crashed in the middle of this turn. It goes on from there.';
      this.#conversations.add(conversation, { turn_id: id, role: 'notice', text });
      this.#record('turn.continued', id);
    });
  }

  /** Keeps the count so far, for a crash. */
  saveUsage(id: string, usage: Usage, alongside: () => void): void {
    this.#store.transaction(() => {
      this.#store.run('UPDATE turns SET usage = ? WHERE id = ?', toColumn(usage), id);
      alongside();
    });
  }

  /** The model has this turn, those that joined it, and the note about earlier ones that came with it. */
  markInHistory({ id, conversation }: StoredTurn): void {
    this.#store.transaction(() => {
      const heard = 'UPDATE turns INDEXED BY open_turns SET heard = 1 WHERE conversation = ?2 AND ended_at IS NULL';
      this.#store.run(`${heard} AND (id = ?1 OR joined = ?1) AND NOT heard`, id, conversation);
      this.#store.run(
        'UPDATE turns INDEXED BY owed_turns SET is_owed = 0 WHERE conversation = ? AND is_owed',
        conversation,
      );
    });
  }

  /** Ends a turn and those that joined it. Their tokens are counted once, on the first. */
  end(id: string, { reply, usage, error }: TurnResult): void {
    this.#store.transaction(() => {
      const turn = this.require(id);
      const { conversation } = turn;
      if (turn.state === 'queued')
        this.#conversations.add(conversation, { turn_id: id, role: turn.origin, text: turn.text });
      this.#endTools(turn);
      if (error) this.#conversations.add(conversation, { turn_id: id, role: 'notice', text: error.message });
      const state = error ? (error.code === 'turn_interrupted' ? 'interrupted' : 'failed') : 'finished';
      for (const each of [turn, ...this.listOpen(conversation).filter(({ joined }) => joined === id)]) {
        this.#store.run(
          'UPDATE turns SET state = ?, reply = ?, usage = ?, error = ?, ended_at = ?, is_owed = ? WHERE id = ?',
          ...[
            state,
            reply,
            toColumn(each === turn ? usage : null),
            toColumn(error),
            now(),
            Number(isOwed(each, error)),
            each.id,
          ],
        );
        this.#record('turn.ended', each.id);
      }
    });
  }

  #endTools({ id, conversation }: StoredTurn): void {
    for (const message of this.#conversations.ofTurn(id)) {
      if (message.tool?.state === 'running') this.#conversations.endTool(conversation, message, 'error', UNFINISHED);
    }
  }

  #record(type: Extract<EventType, `turn.${string}`>, id: string): StoredTurn {
    const turn = this.require(id);
    const { conversation, origin, state, usage, error } = turn;
    this.#journal.append(type, {
      conversation,
      turn_id: id,
      origin,
      state,
      usage: usage ?? undefined,
      reason: error?.code,
    });
    this.#conversations.announce(conversation, { type: 'turn', turn: toPublicTurn(turn) });
    return turn;
  }
}

// A message that the owner withdrew is no order, and one that was too long for the model would be again. Wakes keep.
function isOwed({ heard, joined, origin }: StoredTurn, error: Failure | undefined): boolean {
  if (heard) return BREAKS.includes(error?.code ?? '') && !joined;
  return (
    origin === 'owner' && error !== undefined && error.code !== 'turn_interrupted' && error.code !== 'limit_exceeded'
  );
}

export const toPublicTurn = ({ workspace: _, heard: __, continuations: ___, ...turn }: StoredTurn): Turn => turn;

function toTurn({ position: _, is_owed: __, steer, heard, usage, error, ...row }: Row): StoredTurn {
  return { ...row, steer: steer === 1, heard: heard === 1, usage: fromColumn(usage), error: fromColumn(error) };
}
