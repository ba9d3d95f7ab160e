import type { Component } from '@earendil-works/pi-tui';
import { build } from '../../core/build.ts';
import type { Transcript, TranscriptEntry } from '../transcript.ts';
import { fit, wrapAfter } from './lines.ts';
import { drawEntry, drawReply, newMarkdown } from './messages.ts';
import { bold, dim } from './theme.ts';

/** Draws a transcript. Each entry is laid out once for a width, so a frame costs only what has changed. */
export class TranscriptView implements Component {
  readonly #source: { transcript: Transcript };
  readonly #streaming = newMarkdown();
  #isUnfolded = false;
  #width = 0;
  #drawn = new WeakMap<TranscriptEntry, string[]>();
  #settled: { entries: readonly TranscriptEntry[]; lines: string[] } | undefined;
  #whole: { partial: string; pendingNotes: readonly TranscriptEntry[]; lines: string[] } | undefined;

  constructor(source: { transcript: Transcript }) {
    this.#source = source;
  }

  toggleFolds(): void {
    this.#isUnfolded = !this.#isUnfolded;
    this.invalidate();
  }

  invalidate(): void {
    this.#drawn = new WeakMap();
    this.#settled = undefined;
  }

  render(width: number): string[] {
    const { transcript } = this.#source;
    const { entries, partial, pendingNotes } = transcript;
    if (width !== this.#width) this.invalidate();
    this.#width = width;
    if (this.#settled?.entries !== entries) {
      this.#settled = { entries, lines: this.#drawSettled(transcript) };
      this.#whole = undefined;
    }
    if (this.#whole?.partial !== partial || this.#whole.pendingNotes !== pendingNotes) {
      const growing = partial ? this.#frame(['', ...drawReply(partial, width - 2, this.#streaming)]) : [];
      const lines = this.#settled.lines.concat(growing, this.#drawEntries(pendingNotes));
      this.#whole = { partial, pendingNotes, lines };
    }
    return this.#whole.lines;
  }

  #drawSettled({ entries, hasEarlier }: Transcript): string[] {
    const width = this.#width - 2;
    const greeting = hasEarlier ? '`clankie history` has the earlier messages.' : 'Ask "who needs me?", or try /help.';
    const head = ['', `  ${bold('Clankie')} ${dim(build.version)}`, ...wrapAfter('  ', dim(greeting), width)];
    return this.#frame(head).concat(this.#drawEntries(entries));
  }

  #drawEntries(entries: readonly TranscriptEntry[]): string[] {
    return entries.flatMap((entry, at) => {
      const lines = this.#drawn.get(entry) ?? this.#frame(drawEntry(entry, this.#width - 2, this.#isUnfolded));
      this.#drawn.set(entry, lines);
      const isInRunOfTools = entry.message?.tool && entries[at - 1]?.message?.tool && !this.#isUnfolded;
      return isInRunOfTools || lines.length === 0 ? lines : ['', ...lines];
    });
  }

  #frame(lines: string[]): string[] {
    return lines.map((line) => fit(` ${line}`, this.#width - 1));
  }
}
