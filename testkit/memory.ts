import { readFileSync } from 'node:fs';

// The benchmark, the soak and the demo use the same helpers, and run Clankie as its users do.
const isCapped = Boolean(process.env.VITEST);
const HEAP_MEGABYTES = 256;
const RESIDENT_MEGABYTES = 800;

/** With a small heap, Clankie dies of input that it holds too much of. */
export const HEAP_FLAGS = isCapped ? [`--max-old-space-size=${HEAP_MEGABYTES}`] : [];

/** Buffers are outside the heap and its cap. The check passes where there is no /proc, or no such process. */
export function checkPeakMemory(pid: number | undefined) {
  const megabytes = isCapped && pid ? readPeak(pid) : 0;
  if (megabytes > RESIDENT_MEGABYTES) throw new Error(`Process ${pid} held ${megabytes} MB`);
}

function readPeak(pid: number) {
  try {
    return readMegabytes(pid, 'VmHWM');
  } catch {
    return 0;
  }
}

/** Resident memory, in millions of bytes. */
export const readRss = (pid: number): number => readMegabytes(pid, 'VmRSS');

const readMegabytes = (pid: number, field: string) =>
  (Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
