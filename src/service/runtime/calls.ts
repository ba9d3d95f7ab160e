import type { ServerResponse } from 'node:http';
import type { Ledger } from '../../core/ledger.ts';
import { switchingError } from '../../core/switching.ts';
import { sleep } from '../../core/waiting.ts';

const POLL_MS = 10;
// Long enough for a call that was just admitted to reach the ledger.
const GRACE_MS = 1000;

/** A `resumable` call can be cut while it only waits, since its caller repeats it with the same key. */
type CallKind = 'plain' | 'resumable' | 'stream';

/** The calls in flight, so that a switch can turn new ones away and let these finish. */
export class OpenCalls {
  readonly #open: Record<CallKind, number> = { plain: 0, resumable: 0, stream: 0 };
  readonly #ledger: Pick<Ledger, 'inFlightCount'>;
  readonly #isSuperseded: () => boolean;
  #closers = 0;

  constructor(ledger: Pick<Ledger, 'inFlightCount'>, isSuperseded: () => boolean) {
    this.#ledger = ledger;
    this.#isSuperseded = isSuperseded;
  }

  admit(response: ServerResponse, kind: CallKind): void {
    if (this.#closers > 0 || this.#isSuperseded()) throw switchingError();
    if (response.closed) return;
    this.#open[kind]++;
    response.once('close', () => this.#open[kind]--);
  }

  /** Refuses new calls until the returned function is called. */
  close(): () => void {
    this.#closers++;
    return () => void this.#closers--;
  }

  /** Waits until stopping would harm no call, or the signal aborts. Returns how many it would harm. */
  async finish(signal: AbortSignal): Promise<number> {
    const graceEnds = performance.now() + GRACE_MS;
    for (; ; await sleep(POLL_MS, signal)) {
      const unfinished = Math.max(this.#open.plain, this.#ledger.inFlightCount);
      const isSettled = this.#open.resumable === 0 || performance.now() > graceEnds;
      if (signal.aborted || (unfinished === 0 && isSettled)) return unfinished;
    }
  }
}

/** The link and `clankie mcp` repeat any tool call, and every client repeats a wait, which may last for hours. */
export const isResumable = (path: string, input: unknown): boolean =>
  ['/bridge', '/v1/ask'].includes(path) || path.endsWith('.wait') || Object(input).wait === true;
