import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { sendSignal } from '../../../src/hosts/signal.ts';
import { AREA } from './layout.ts';
import { cwdOf, foregroundOf, processesWhere, processInfo } from './processes.ts';

let count = 0;

/** A real shell in a real PTY, and the screen that it draws. */
export function openTerminal({ cwd, env, onTitle, onExit }) {
  const size = { cols: AREA.width, rows: AREA.height };
  const screen = new xterm.Terminal({ ...size, scrollback: 2000, allowProposedApi: true, logLevel: 'off' });
  const args = process.platform === 'darwin' ? ['-l'] : [];
  const pty = spawn(process.env.SHELL || '/bin/sh', args, { ...size, name: 'xterm-256color', cwd, env });
  const pending = [];
  let isOpen = true;

  const terminal = {
    id: `term_${(Date.now() * 1000).toString(16)}${(++count).toString(16)}`,
    pid: pty.pid,
    screen,
    /** Rises with every piece of output, so that an unchanged screen need not be read again. */
    version: 0,
    foregroundGroup: () => foregroundOf(processInfo(pty.pid)),
    // Until the shell has started, its process is still in the server's folder.
    cwd: () => (terminal.version > 0 && cwdOf(pty.pid)) || cwd,
    foregroundCwd: () => (terminal.version > 0 && cwdOf(terminal.foregroundGroup())) || terminal.cwd(),
    scroll: () => ({
      offset_from_bottom: 0,
      max_offset_from_bottom: screen.buffer.active.baseY,
      viewport_rows: screen.rows,
    }),
    write(text) {
      if (text && pending.push(Buffer.from(text)) === 1) flush();
    },
    /** Nothing is removed from the text, so a paste terminator inside it ends the paste. */
    asPaste: (text) => (screen.modes.bracketedPasteMode ? `\x1b[200~${text}\x1b[201~` : text),
    resize(width, height) {
      const [cols, rows] = [Math.max(width, 4), Math.max(height, 2)];
      if (!isOpen || (cols === screen.cols && rows === screen.rows)) return;
      screen.resize(cols, rows);
      pty.resize(cols, rows);
    },
    async close() {
      if (!isOpen) return;
      isOpen = false;
      await endProcesses(pty.pid);
    },
  };

  // node-pty's own write blocks on a full buffer, which deadlocks with a program that is waiting to print.
  function flush() {
    while (isOpen && pending.length > 0) {
      try {
        pending[0] = pending[0].subarray(writeSync(pty.fd, pending[0]));
        if (pending[0].length === 0) pending.shift();
      } catch (error) {
        if (error.code === 'EAGAIN') return void setTimeout(flush, 5);
        pending.length = 0;
      }
    }
  }

  pty.onData((data) => screen.write(data, () => terminal.version++));
  pty.onExit(() => {
    if (!isOpen) return;
    isOpen = false;
    onExit();
  });
  // Answers to a program's questions about its terminal.
  screen.onData(terminal.write);
  screen.onTitleChange((title) => isOpen && onTitle(title));
  return terminal;
}

async function endProcesses(shellPid) {
  const group = foregroundOf(processInfo(shellPid));
  const members = processesWhere(({ sid, pgid }) => sid === shellPid || pgid === group);
  let pids = [...new Set([shellPid, ...members.map(({ pid }) => pid)])];
  for (const signal of ['SIGHUP', 'SIGTERM', 'SIGKILL']) {
    pids = pids.filter((pid) => sendSignal(pid, signal));
    if (pids.length > 0) await sleep(250);
  }
}
