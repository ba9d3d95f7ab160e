import { childEnvironment } from './environment.ts';
import { runProgram } from './programs.ts';

export type TerminalSize = { cols: number; rows: number };

export const SIZE_SCRIPT = 'set -- $(ps -o tty= -p "$1"); stty size < "/dev/$1"';

/** The size of a process's terminal, according to the kernel. Consumes no input. */
export async function measureTerminal(pid: number): Promise<TerminalSize | undefined> {
  const { stdout } = await runProgram('/bin/sh', ['-c', SIZE_SCRIPT, 'sh', String(pid)], childEnvironment(process.env));
  return parseSize(stdout);
}

export function parseSize(text: string): TerminalSize | undefined {
  const [rows, cols] = text.split(' ').map(Number);
  return rows && cols ? { cols, rows } : undefined;
}
