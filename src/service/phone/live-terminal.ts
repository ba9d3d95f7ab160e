import type { AgentRun } from '../../census/run.ts';
import type { Emit } from '../../core/operations.ts';
import { sleep } from '../../core/waiting.ts';
import type { RunHerdr } from '../../herdr/cli.ts';
import type { Herdr } from '../../herdr/client.ts';
import { observeTerminal, readLayoutFingerprint, type TerminalFrame } from '../../herdr/terminal.ts';
import type { TerminalSize } from '../../hosts/terminal-size.ts';

const CHECK_MS = 1500;
const PAUSE_MS = 300;
const MOST_UNSENT_BYTES = 500_000;
const USUAL_SIZE = { cols: 120, rows: 40 };

type AgentTerminal = {
  runHerdr: RunHerdr;
  measureTerminal(pid: number): Promise<TerminalSize | undefined>;
  herdr: Herdr;
  run: AgentRun;
  pid: number;
};

/**
 * Sends a terminal's frames until the signal aborts or `find` throws. Each frame builds on the last, so none can be
 * dropped: a reader that falls behind loses its observer, and gets a new one, with a full frame, once it has caught up.
 */
export async function followTerminal(
  find: () => Promise<AgentTerminal>,
  emit: Emit<TerminalFrame>,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const { runHerdr, measureTerminal, run, pid } = await find();
    const size = (await measureTerminal(pid)) ?? USUAL_SIZE;
    const over = new AbortController();
    const scope = AbortSignal.any([signal, over.signal]);
    let unsent = 0;
    let sending: Promise<unknown> | undefined;

    async function untilResized() {
      for (let fingerprints: unknown[] = []; !scope.aborted; await sleep(CHECK_MS, scope)) {
        const now = await find();
        const latest = await readLayoutFingerprint(now.herdr.socket, now.run.pane.paneId).catch(() => Number.NaN);
        // Measuring starts a program, so it is skipped while the layout is known to have stood still for two checks.
        const measured = (latest !== fingerprints[0] || latest !== fingerprints[1]) && (await measureTerminal(now.pid));
        if (measured && (measured.cols !== size.cols || measured.rows !== size.rows)) return;
        fingerprints = [latest, fingerprints[0]];
      }
    }
    const observing = observeTerminal({ runHerdr, terminalId: run.pane.terminalId, size }, scope, (frame) => {
      const { length } = frame.bytes;
      unsent += length;
      if (unsent > MOST_UNSENT_BYTES) over.abort();
      sending = emit(frame).then(() => (unsent -= length));
    });
    await Promise.race([observing, untilResized()]).finally(() => over.abort());
    await Promise.all([sending, sleep(PAUSE_MS, signal)]);
  }
}
