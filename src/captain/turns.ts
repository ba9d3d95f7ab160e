import * as z from 'zod';
import { usageColumn } from '../census/daily-usage.ts';
import type { Usage } from '../census/tokens.ts';
import { booleanColumn, jsonColumn } from '../core/columns.ts';
import { ClankieError, type Failure } from '../core/errors.ts';
import type { EventType } from '../core/events.ts';
import { newId, now } from '../core/ids.ts';
import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import { type Store, toColumn } from '../core/store.ts';
import type { Conversations } from './conversations.ts';
import { type Turn, turnSchema } from './schemas.ts';

export const UNFINISHED = 'The turn was cut off first. The outcome is unknown.';

// Endings after which the model's history may lack the result of a call that was made.
const ABRUPT_ENDINGS = ['turn_cut_short', 'disk_full', 'file_error', 'internal'];

const SELECT = 'SELECT *, heard AS isInHistory FROM turns';

const turnRow = turnSchema.extend({
  steer: booleanColumn,
  usage: usageColumn.nullable(),
  error: jsonColumn(turnSchema.shape.error).nullable(),
  workspace: z.string().nullable(),
  /** The turn's text is in the model's own history. */
  isInHistory: booleanColumn,
  /** How many crashes the turn has been continued after. */
  continuations: z.int(),
});

export type StoredTurn = z.infer<typeof turnRow>;
export type TurnResult = { reply: string | null; usage: Usage | null; error?: Failure };

/** Stores turns. Each change is one transaction with the journal and the transcript. */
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
    return this.#store.row(turnRow, `${SELECT} WHERE id = ?`, id);
  }

  require(id: string): StoredTurn {
    const turn = this.find(id);
    if (!turn) throw new ClankieError('not_found', `There is no turn ${id}.`);
    return turn;
  }

  listOpen(conversation?: string): StoredTurn[] {
    const sql = `${SELECT} INDEXED BY open_turns
      WHERE ended_at IS NULL AND conversation = coalesce(?, conversation) ORDER BY position`;
    return this.#store.rows(turnRow, sql, conversation ?? null);
  }

  /** Ended turns that the model has yet to be told about, newest first. */
  listUnreported(conversation: string): Iterable<StoredTurn> {
    const sql = `${SELECT} INDEXED BY owed_turns WHERE conversation = ? AND is_owed ORDER BY position DESC`;
    return this.#store.eachRow(turnRow, sql, conversation);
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

  /** Stores the usage so far, in case of a crash. `alongside` runs in the same transaction. */
  saveUsage(id: string, usage: Usage, alongside: () => void): void {
    this.#store.transaction(() => {
      this.#store.run('UPDATE turns SET usage = ? WHERE id = ?', toColumn(usage), id);
      alongside();
    });
  }

  /** The model's history now has this turn, those that joined it, and the note about earlier ones. */
  markInHistory({ id, conversation }: StoredTurn): void {
    this.#store.transaction(() => {
      const open = 'UPDATE turns INDEXED BY open_turns SET heard = 1 WHERE conversation = ?2 AND ended_at IS NULL';
      this.#store.run(`${open} AND (id = ?1 OR joined = ?1) AND NOT heard`, id, conversation);
      const unreported = 'UPDATE turns INDEXED BY owed_turns SET is_owed = 0 WHERE conversation = ? AND is_owed';
      this.#store.run(unreported, conversation);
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
        const sql =
          'UPDATE turns SET state = ?, reply = ?, usage = ?, error = ?, ended_at = ?, is_owed = ? WHERE id = ?';
        const result = [state, reply, toColumn(each === turn ? usage : null), toColumn(error)];
        this.#store.run(sql, ...result, now(), Number(mustReport(each, error)), each.id);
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
    const { conversation, origin, state, error } = turn;
    const usage = turn.usage ?? undefined;
    this.#journal.append(type, { conversation, turn_id: id, origin, state, usage, reason: error?.code });
    this.#conversations.announce(conversation, { type: 'turn', turn: toPublicTurn(turn) });
    return turn;
  }
}

// Whether the next turn must tell the model about this one. Not a message that was withdrawn or too long, and not
// wakes, which stay queued.
function mustReport({ isInHistory, joined, origin }: StoredTurn, error: Failure | undefined): boolean {
  if (!error) return false;
  if (isInHistory) return ABRUPT_ENDINGS.includes(error.code) && !joined;
  return origin === 'owner' && error.code !== 'turn_interrupted' && error.code !== 'limit_exceeded';
}

export const toPublicTurn = (turn: StoredTurn): Turn => turnSchema.parse(turn);
