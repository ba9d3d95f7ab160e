import { type ModelRequest, textOf } from '../../testkit/model.ts';
import type { MarkRecord } from './evidence.ts';

export const withMark = (mark: string, text: string): string => `[mark ${mark}] ${text}`;

export const marksIn = (text: string): string[] => findAll(text, /\[mark ([\w.]+)]/g);

const findAll = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found ?? '');

/** What the agents' model has received. A request repeats its whole conversation, and an agent retries requests. */
export class ModelLog {
  readonly all: Record<string, MarkRecord> = {};
  /** The files that agents' commands have said that they wrote. */
  readonly written = new Set<string>();
  readonly #places = new Set<string>();

  note({ messages, headers }: Pick<ModelRequest, 'messages' | 'headers'>): void {
    const textsOf = (wanted: string) =>
      messages.flatMap((each) => (each.role === wanted ? textOf(each) : [])).join('\n');
    const last = messages.at(-1);
    const place = `${headers['x-run']} ${messages.length} ${textOf(last)}`;
    if (last?.role === 'user' && !this.#places.has(place)) {
      this.#places.add(place);
      for (const mark of marksIn(textOf(last))) this.#of(mark).arrivals++;
    }
    for (const [mark, { length }] of Map.groupBy(marksIn(textsOf('user')), (mark) => mark)) {
      const record = this.#of(mark);
      record.copies = Math.max(record.copies, length);
      record.arrivals = Math.max(record.arrivals, length);
    }
    for (const mark of findAll(textsOf('assistant'), /Answer to (\w+\.\d+)\./g)) this.#of(mark).isAnswerKept = true;
    for (const path of findAll(textsOf('tool'), /^WROTE (\S+) ok$/gm)) this.written.add(path);
  }

  noteAnswer(mark: string): void {
    this.#of(mark).isAnswered = true;
  }

  #of(mark: string): MarkRecord {
    this.all[mark] ??= { arrivals: 0, copies: 0, isAnswered: false, isAnswerKept: false };
    return this.all[mark];
  }
}
