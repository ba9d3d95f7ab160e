/** Makes a function that schedules `callback` within so many milliseconds. The earliest request wins. */
export function makeTimer(callback: () => void): (ms: number) => void {
  let timer: { id: ReturnType<typeof setTimeout>; at: number } | undefined;
  // In a hidden tab, a chain of timers that set one another runs once a minute. A message between them breaks the chain.
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = callback;
  return (ms) => {
    const at = performance.now() + ms;
    if (timer && timer.at <= at) return;
    clearTimeout(timer?.id);
    const id = setTimeout(() => {
      timer = undefined;
      port2.postMessage(null);
    }, ms);
    timer = { id, at };
  };
}
