/** Ends the benchmark or the soak before it has started anything. */
export function refuse(message: string, exitCode = 1): never {
  console.error(message);
  process.exit(exitCode);
}
