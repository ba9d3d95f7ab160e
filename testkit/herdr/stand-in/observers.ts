import type { Socket } from 'node:net';
import type { IBuffer } from '@xterm/headless';
import { styledText } from './screen.ts';
import { allPanes } from './state.ts';

const FRAME_MS = 30;

/** `terminal session observe`: one full paint, then the rows that differ. A smaller size crops, and never resizes. */
export function serveObserver(socket: Socket) {
  const send = (record: object) => socket.write(`${JSON.stringify(record)}\n`);
  socket.on('error', () => {});
  socket.once('data', (line) => {
    const { target, width, height } = JSON.parse(line.toString());
    const { terminal } = allPanes().find((pane) => [pane.terminal.id, pane.id, pane.agent.name].includes(target)) ?? {};
    let shown: string[] = [];
    let seq = 0;
    const timer = setInterval(() => {
      if (!terminal || !allPanes().some((pane) => pane.terminal === terminal)) {
        clearInterval(timer);
        send({ type: 'terminal.closed', reason: `terminal target ${target} ${terminal ? 'exited' : 'not found'}` });
        return socket.end();
      }
      if (socket.writableNeedDrain) return;
      const painted = paint(terminal.screen.buffer.active, width, height);
      const changed = painted.filter((row, y) => row !== shown[y]);
      if (changed.length === 0) return;
      const full = seq === 0;
      const bytes = Buffer.from(`${full ? '\x1b[2J' : ''}${changed.join('')}${painted.at(-1)}`).toString('base64');
      send({ type: 'terminal.frame', seq: ++seq, encoding: 'ansi', width, height, full, bytes });
      shown = painted;
    }, FRAME_MS);
    socket.on('close', () => clearInterval(timer)).on('end', () => socket.destroy());
  });
}

/** The last entry places the cursor. */
function paint(buffer: IBuffer, width: number, height: number) {
  const rows = Array.from({ length: height }, (_, y) => {
    const line = buffer.getLine(buffer.baseY + y);
    return `\x1b[${y + 1};1H\x1b[2K${line ? styledText(line, width) : ''}`;
  });
  return [...rows, `\x1b[${buffer.cursorY + 1};${buffer.cursorX + 1}H`];
}
