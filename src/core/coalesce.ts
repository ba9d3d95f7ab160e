/** Never overlaps runs of `work`. All calls made during a run share one more run, which starts after it. */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  const start = () => {
    next = undefined;
    running = work().finally(() => {
      running = undefined;
    });
    return running;
  };
  return () => {
    if (running) next ??= running.then(start, start);
    return next ?? start();
  };
}
