import type { MachineCensus } from '../../../census/machine-census.ts';
import { coalesce } from '../../../core/coalesce.ts';
import { type ClankieError, toClankieError } from '../../../core/errors.ts';
import { now } from '../../../core/ids.ts';
import { sleep } from '../../../core/waiting.ts';
import { followLayout, type Layout, readLayout } from '../../../herdr/layout.ts';

// A snapshot of so few panes costs herdr less than watching them would.
const FEW_PANES = 20;
// A shell's change of folder has no event. At 100 panes this costs herdr under 1% of a core.
const POLL_MS = 5000;
const OVERDUE_MS = POLL_MS + 2000;
const WANTED_FOR_MS = 10 * 60 * 1000;

/** The workspaces, tabs and panes. A large layout is cached, but only while it keeps being asked for. */
export class LayoutCache {
  readonly #census: MachineCensus;
  readonly #stopping: AbortSignal;
  #layout: Layout = { workspaces: [], tabs: [], panes: [] };
  #seenAt: string | null = null;
  #problem: ClankieError | undefined;
  #version = 0;
  #cachedVersion = 0;
  #wantedAt = 0;
  #isWatching = false;
  #freshFrom = 0;

  constructor(census: MachineCensus, stopping: AbortSignal) {
    this.#census = census;
    this.#stopping = stopping;
  }

  async get() {
    const census = this.#census;
    this.#wantedAt = Date.now();
    // Do not wait for a herdr that is known to be down.
    if (census.problem) this.#freshFrom = performance.now();
    else await (this.#isFresh() ? census.pollIfOverdue() : Promise.all([this.#read(), census.poll()]));
    if (!this.#isWatching && this.#layout.panes.length > FEW_PANES) void this.#watch();
    return { ...this.#layout, as_of: this.#seenAt, reason: (census.problem ?? this.#problem)?.toJSON() ?? null };
  }

  /** When the last read began, by `performance.now()`. What is shown beside the layout should be no older. */
  get freshFrom(): number {
    return this.#freshFrom;
  }

  seenWithin(ms: number): Layout | undefined {
    return this.#seenAt && Date.now() - Date.parse(this.#seenAt) < ms ? this.#layout : undefined;
  }

  /** Throws if herdr cannot be reached, which must not look like a session with no panes. */
  async refresh(): Promise<Layout> {
    await this.#read();
    if (this.#problem) throw this.#problem;
    return this.#layout;
  }

  invalidate(): void {
    this.#version++;
  }

  #isFresh(): boolean {
    const isRecent = this.seenWithin(OVERDUE_MS) !== undefined;
    return this.#isWatching && isRecent && !this.#problem && this.#cachedVersion === this.#version;
  }

  readonly #read = coalesce(async () => {
    const version = this.#version;
    this.#freshFrom = performance.now();
    const herdr = this.#census.source?.herdr;
    if (!herdr) return;
    try {
      this.#layout = await readLayout(herdr);
      [this.#seenAt, this.#problem, this.#cachedVersion] = [now(), undefined, version];
    } catch (error) {
      this.#problem = toClankieError(error);
    }
  });

  async #watch(): Promise<void> {
    const herdr = this.#census.source?.herdr;
    if (!herdr || this.#census.problem) return;
    this.#isWatching = true;
    const ended = new AbortController();
    const signal = AbortSignal.any([ended.signal, this.#stopping]);
    // Without events the cache goes stale, so stop. The next request starts watching again.
    const end = () => ended.abort();
    followLayout(herdr, signal, () => this.invalidate()).then(end, end);
    for (await sleep(POLL_MS, signal); !signal.aborted; await sleep(POLL_MS, signal)) {
      if (Date.now() - this.#wantedAt > WANTED_FOR_MS) end();
      else await this.#read();
    }
    this.#isWatching = false;
  }
}
