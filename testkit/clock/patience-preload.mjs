// `startPatience` counts ticks that are too short for the test's clock to rule. Here each is due by that clock.
const TICK_MS = 250;
const every = setInterval;

globalThis.setInterval = (act, ms, ...rest) => {
  if (ms !== TICK_MS) return every(act, ms, ...rest);
  let last = Date.now();
  const handle = every(() => {
    for (; Date.now() - last >= ms && !handle._destroyed; last += ms) act(...rest);
  }, 10);
  return handle;
};
