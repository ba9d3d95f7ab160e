import type { ServerResponse } from 'node:http';
import type { Ledger } from '../../core/ledger.ts';
import { switchingError } from '../../core/switching.ts';
import { sleep } from '../../core/waiting.ts';

const POLL_MS = 10;
// Long enough for a call that was just admitted to reach the ledger.
const GRACE_MS = 1000;

/** A `resumable` call can be cut while it only waits, since its caller repeats it with the same key. */
type CallKind = 'plain' | 'resumable' | 'stream';

export type OpenCalls = ReturnType<typeof createOpenCalls>;

/** The calls in flight, so that a switch can turn new ones away and let these finish. */
export function createOpenCalls(ledger: Pick<Ledger, 'inFlightCount'>, isSuperseded: () => boolean) {
  const open: Record<CallKind, number> = { plain: 0, resumable: 0, stream: 0 };
  let closers = 0;

  function admit(response: ServerResponse, kind: CallKind): void {
    if (closers > 0 || isSuperseded()) throw switchingError();
    if (response.closed) return;
    open[kind]++;
    response.once('close', () => open[kind]--);
  }

  /** Refuses new calls until the returned function is called. */
  function close(): () => void {
    closers++;
    return () => void closers--;
  }

  /** Waits until stopping would harm no call, or the signal aborts. Returns how many it would harm. */
  async function finish(signal: AbortSignal): Promise<number> {
    const graceEnds = performance.now() + GRACE_MS;
    for (; ; await sleep(POLL_MS, signal)) {
      const unfinished = Math.max(open.plain, ledger.inFlightCount);
      const isSettled = open.resumable === 0 || performance.now() > graceEnds;
      if (signal.aborted || (unfinished === 0 && isSettled)) return unfinished;
    }
  }

  return { admit, close, finish };
}

/** The link and `clankie mcp` repeat any tool call, and every client repeats a wait, which may last for hours. */
export const isResumable = (path: string, input: unknown): boolean =>
  ['/bridge', '/v1/ask'].includes(path) || path.endsWith('.wait') || Object(input).wait === true;
