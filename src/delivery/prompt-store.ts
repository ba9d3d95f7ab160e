import { DailyUsage } from '../census/daily-usage.ts';
import { addCounts, scaleUsage, type Tokens, withTotal } from '../census/tokens.ts';
import { ClankieError } from '../core/errors.ts';
import { dayOf } from '../core/ids.ts';
import type { Journal } from '../core/journal.ts';
import type { Ledger } from '../core/ledger.ts';
import { limits } from '../core/limits.ts';
import type { Store } from '../core/store.ts';
import { clip } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import type { Prompt } from './prompt.ts';

/** The conversation that sent a prompt, and how long it expects the turn to take. */
export type PromptSubscriber = { conversation: string; seconds: number | null };

type Row = { text: string; state: string };

/** Prompts on disk. Each step is one transaction with the prompt's receipt and the journal. */
export class PromptStore {
  readonly changed = new Topic<Prompt>();
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #ledger: Ledger;
  readonly #tallies: DailyUsage;

  constructor(store: Store, journal: Journal, ledger: Ledger) {
    this.#store = store;
    this.#journal = journal;
    this.#ledger = ledger;
    this.#tallies = new DailyUsage(store);
  }

  find(id: string): Prompt | undefined {
    const row = this.#store.get<Row>('SELECT text, state FROM prompts JOIN prompt_texts USING (id) WHERE id = ?', id);
    return row && toPrompt(row);
  }

  require(id: string): Prompt {
    const prompt = this.find(id);
    if (!prompt) throw new ClankieError('not_found', `There is no prompt ${id}.`, { hint: 'Run `clankie receipts`.' });
    return prompt;
  }

  listOpen(): Prompt[] {
    return this.#store
      .all<Row>('SELECT text, state FROM prompts JOIN prompt_texts USING (id) WHERE is_open ORDER BY position')
      .map(toPrompt);
  }

  isSpent(record: string): boolean {
    return this.#store.get('SELECT 1 FROM prompts WHERE record = ?', record) !== undefined;
  }

  /** Call inside the transaction that opens its receipt. */
  add(prompt: Prompt, listener?: PromptSubscriber): void {
    const { id, text, pin } = prompt;
    this.#store.run('INSERT INTO prompts (id, is_open, state) VALUES (?, 1, ?)', id, toState(prompt));
    this.#store.run('INSERT INTO prompt_texts VALUES (?, ?)', id, text);
    this.#ledger.settle(id, prompt);
    this.#journal.append('prompt.queued', { receipt_id: id, ref: pin.ref, ...listener });
  }

  /** Saves made in `work` do not wait for the disk, because a screen that has just been read is going stale. */
  hurry(work: () => void): void {
    this.#store.withoutFsync(work);
  }

  /** Writes nothing if only the reading of the records has moved on: reading them again gives the same state. */
  save(before: Prompt, after: Prompt): void {
    const essence = (prompt: Prompt) => toState({ ...prompt, marks: [], heardAt: 0, tokens: before.tokens });
    if (essence(before) === essence(after)) return;
    const { id, pin, phase, record, ending } = after;
    this.#store.transaction(() => {
      this.#tally(after);
      const sql = 'UPDATE prompts SET state = ?, record = ?, is_open = ? WHERE id = ?';
      this.#store.run(sql, toState(after), record, Number(phase !== 'closed'), id);
      const fields = ['delivery_state', 'reason', 'evidence'] as const;
      if (fields.some((field) => before[field] !== after[field])) this.#ledger.settle(id, after);
      if (ending?.outcome !== before.ending?.outcome) {
        const about = { receipt_id: id, ref: pin.ref };
        if (ending)
          this.#journal.append('prompt.ended', { ...about, outcome: ending.outcome, evidence: ending.evidence });
        else this.#journal.append('prompt.resumed', about);
      }
      this.#store.afterCommit(() => this.changed.publish(after));
    });
  }

  /** Counts from what is stored, so that records which are read again after a restart count once. */
  #tally({ id, tokens, queuedAt }: Prompt): void {
    const row = this.#store.get<{ tokens: string }>("SELECT state -> 'tokens' AS tokens FROM prompts WHERE id = ?", id);
    if (!row || row.tokens === JSON.stringify(tokens)) return;
    const counted: Tokens = JSON.parse(row.tokens);
    this.#tallies.add('agents', dayOf(queuedAt), addCounts(withTotal(tokens), scaleUsage(withTotal(counted), -1)));
  }
}

function toState({ text: _, ...prompt }: Prompt): string {
  const answer = prompt.ending?.answer;
  const ending = prompt.ending && { ...prompt.ending, answer: answer && clip(answer, limits.answerCharacters) };
  return JSON.stringify({ ...prompt, ending });
}

const toPrompt = ({ text, state }: Row): Prompt => ({ ...JSON.parse(state), text });
