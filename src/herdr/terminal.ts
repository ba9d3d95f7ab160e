import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';
import { tryParseJson } from '../core/json.ts';
import { limits } from '../core/limits.ts';
import { LineSplitter } from '../core/lines.ts';
import { oneLine } from '../core/text.ts';
import type { TerminalSize } from '../hosts/terminal-size.ts';
import type { RunHerdr } from './cli.ts';
import { request } from './socket.ts';

const frameSchema = z
  .object({ type: z.literal('terminal.frame'), width: z.int(), height: z.int(), full: z.boolean(), bytes: z.string() })
  .transform(({ width, height, full, bytes }) => ({ cols: width, rows: height, full, bytes }));

/** A repaint of the screen, or of what has changed in it. `bytes` is base64. */
export type TerminalFrame = z.infer<typeof frameSchema>;

/** Passes on a terminal's frames until it closes or the signal aborts. `observe` never resizes; `control` would. */
export async function observeTerminal(
  { runHerdr, terminalId, size }: { runHerdr: RunHerdr; terminalId: string; size: TerminalSize },
  signal: AbortSignal,
  onFrame: (frame: TerminalFrame) => void,
): Promise<void> {
  const args = ['terminal', 'session', 'observe', terminalId, '--cols', `${size.cols}`, '--rows', `${size.rows}`];
  const overrun = new AbortController();
  const scope = AbortSignal.any([signal, overrun.signal]);
  const splitter = new LineSplitter();
  let errorText = '';
  if (signal.aborted) return;
  const exitCode = await runHerdr(args, scope, (text) => {
    if (scope.aborted) return;
    const lines = splitter.take(text);
    if (splitter.rest.length > limits.watcherBytes) overrun.abort();
    for (const line of lines) {
      const frame = tryParseJson(frameSchema, line);
      if (frame) onFrame(frame);
      else errorText = oneLine(`${errorText} ${line}`, 300);
    }
  });
  if (overrun.signal.aborted)
    throw new ClankieError('limit_exceeded', `A frame of the terminal is over ${limits.watcherBytes} bytes.`);
  if (exitCode !== 0 && !signal.aborted) throw new ClankieError('herdr_failed', `herdr cannot show it: ${errorText}`);
}

/** Changes when a pane may have been resized. herdr does not tell a terminal's size, and its layout can differ from it. */
export async function readLayoutFingerprint(socket: string, paneId: string): Promise<string> {
  return JSON.stringify(await request(socket, 'pane.layout', { pane_id: paneId }));
}
