/** Returns false if the process has already ended. A negative pid is a group, and signal 0 only tests. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  // 0 is this process's own group, -1 is every process, and 1 is init. A damaged file can name any of them.
  if (!Number.isInteger(pid) || Math.abs(pid) <= 1) return false;
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}
