import { readFileSync } from 'node:fs';

// The benchmark, the soak and the demo use the same helpers, and run Clankie as its users do.
const isCapped = Boolean(process.env.VITEST);
const HEAP_MEGABYTES = 256;
const RESIDENT_MEGABYTES = 800;

/** With a small heap, input that Clankie holds too much of ends it. */
export const withHeapCap = (env) =>
  isCapped && !env.NODE_OPTIONS?.includes('--max-old-space-size')
    ? { ...env, NODE_OPTIONS: `--max-old-space-size=${HEAP_MEGABYTES} ${env.NODE_OPTIONS ?? ''}`.trim() }
    : env;

/** Buffers are outside the heap and its cap. It passes where there is no /proc, or no such process. */
export function checkPeakMemory(pid) {
  const megabytes = isCapped && pid ? readPeak(pid) : 0;
  if (megabytes > RESIDENT_MEGABYTES) throw new Error(`Process ${pid} held ${megabytes} MB`);
}

function readPeak(pid) {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1000;
  } catch {
    return 0;
  }
}
