import { stripVTControlCharacters } from 'node:util';
import type { AgentKind, AgentProcess, RecordLocation, RecordSource } from '../agents/kind.ts';
import { isOutage, messageOf } from '../core/errors.ts';
import type { Host } from '../hosts/host.ts';
import { followTurn, type LastTurn } from './last-turn.ts';

const SAMPLE_LETTERS = 30;

// What is left of text after wrapping, frames and Markdown.
const lettersOf = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, '');

export const sourceKey = ({ path, conversation }: RecordSource): string => `${conversation}\n${path}`;

/** Follows one run's own records: where they are, and the state of its latest turn. */
export class RunRecords {
  /** Every source that may be this run's. */
  candidates: RecordSource[] = [];
  /** The source that is known to be this run's. */
  source: RecordSource | undefined;
  /** Why the records cannot be read, such as a missing program on a remote machine. */
  problem: string | undefined;
  readonly #kind: AgentKind;
  readonly #host: Host;
  readonly #onChange: () => void;
  #turn: LastTurn | undefined;
  #inferred: RecordSource | undefined;
  #unwritten: string | undefined;
  #cursor: string | undefined;
  #claim: { source: RecordSource; candidates: string } | undefined;
  #watched = { paths: '', stop: () => {} };
  #isClosed = false;

  constructor(kind: AgentKind, host: Host, onChange: () => void) {
    this.#kind = kind;
    this.#host = host;
    this.#onChange = onChange;
  }

  /** Undefined while the records are unreadable, since the last turn read may be long past. */
  get turn(): LastTurn | undefined {
    return this.problem ? undefined : this.#turn;
  }

  /** Whether the run is in the conversation with that id or path. */
  isIn(conversation: string): boolean {
    return [this.source?.conversation, this.source?.path, this.#unwritten].includes(conversation);
  }

  async locate(run: AgentProcess, siblings: AgentProcess[]): Promise<void> {
    const location = await this.#kind.locate(this.#host, run, siblings).catch(this.#fail);
    this.candidates = location.sources;
    this.#unwritten = location.unwritten;
    // A new candidate may be this run's next conversation.
    if (this.#claim?.candidates !== this.#describeCandidates()) this.#claim = undefined;
    this.#inferred = location.isInferred && location.sources[0];
    if (!this.#inferred) this.#follow(location.certain ? location.sources[0] : this.#claim?.source);
    this.#watch(location);
  }

  /** Follows an inferred source once the screen shows text from it. Returns whether that has just happened. */
  async confirm(ansi: string): Promise<boolean> {
    const inferred = this.#inferred;
    if (!inferred || (this.source && sourceKey(this.source) === sourceKey(inferred))) return false;
    const shown = lettersOf(stripVTControlCharacters(ansi));
    const isShown = (text: string | undefined) =>
      Boolean(text && lettersOf(text) && shown.includes(lettersOf(text).slice(-SAMPLE_LETTERS)));
    const { steps } = await this.#kind.tail(this.#host, inferred);
    const prompt = steps.findLast((step) => step.type === 'prompt');
    const answer = steps.findLast((step) => step.type === 'ended')?.answer ?? '';
    // A short answer is on any screen by chance.
    if (!isShown(prompt?.text) && !(answer.length > SAMPLE_LETTERS && isShown(answer))) return false;
    this.#follow(inferred);
    return true;
  }

  /** Call when a prompt typed into this run turns up in `source`, which proves whose the source is. */
  claim(source: RecordSource): void {
    this.#claim = { source, candidates: this.#describeCandidates() };
    this.#follow(source);
  }

  async advance(): Promise<{ hasSteps: boolean; hasEnded: boolean }> {
    const result = { hasSteps: false, hasEnded: false };
    for (let source = this.source, more = true; source && more; source = this.source) {
      const cursor = this.#cursor;
      const next =
        cursor === undefined ? this.#kind.tail(this.#host, source) : this.#kind.read(this.#host, source, cursor);
      const reading = await next.catch(this.#fail);
      if (source !== this.source) continue;
      this.#cursor = reading.cursor;
      const before = reading.restarted ? undefined : this.#turn;
      this.#turn = reading.recognised ? reading.steps.reduce(followTurn, before) : undefined;
      result.hasSteps ||= reading.steps.length > 0;
      result.hasEnded ||= reading.steps.some(({ type }) => type === 'ended');
      more = reading.more;
    }
    this.problem = undefined;
    return result;
  }

  close(): void {
    this.#isClosed = true;
    this.#watched.stop();
  }

  readonly #fail = (error: unknown): never => {
    if (!isOutage(error)) this.problem = messageOf(error);
    throw error;
  };

  #follow(source: RecordSource | undefined): void {
    if ((source && sourceKey(source)) === (this.source && sourceKey(this.source))) return;
    this.source = source;
    this.#cursor = undefined;
    this.#turn = undefined;
  }

  #watch({ watch }: RecordLocation): void {
    if (this.#isClosed || watch.join('\n') === this.#watched.paths) return;
    this.#watched.stop();
    // If watching fails, the sweep of screens still finds each change, only later.
    this.#watched = { paths: watch.join('\n'), stop: this.#host.watch(watch, this.#onChange, () => {}) };
  }

  #describeCandidates(): string {
    return this.candidates.map(sourceKey).sort().join('\n');
  }
}
