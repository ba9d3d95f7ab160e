import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

// Linux reports CPU time in hundredths of a second, whatever its own clock does.
const TICK_MS = 10;

/** Each process's share of one core over the same window, in percent. */
export async function measureCpu<Name extends string>(pids: Record<Name, number>, windowMs: number) {
  const start = performance.now();
  const before = Object.entries<number>(pids).map(([name, pid]) => ({ name, pid, cpuMs: readStat(pid).cpuMs }));
  await sleep(windowMs);
  const elapsed = performance.now() - start;
  const shares = before.map(({ name, pid, cpuMs }) => [name, (100 * (readStat(pid).cpuMs - cpuMs)) / elapsed]);
  return Object.fromEntries(shares) as Record<Name, number>;
}

/** Text that changes if a process starts another, however briefly: no child can run without a page fault. */
export function readChildTraces(pid: number) {
  const living = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && parentOf(Number(name)) === pid);
  return `${readStat(pid).childFaults} ${living}`;
}

function parentOf(pid: number) {
  try {
    return readStat(pid).parent;
  } catch {
    return undefined;
  }
}

function readStat(pid: number) {
  const text = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const field = (number: number) => Number(fields[number - 3]);
  return { parent: field(4), childFaults: field(11), cpuMs: (field(14) + field(15)) * TICK_MS };
}
