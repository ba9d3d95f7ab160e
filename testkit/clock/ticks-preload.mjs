// Clankie's timeouts for herdr and ssh count ticks, which are too short for the test's clock to control.
// With this preloaded, each tick falls due by that clock.
const TICK_MS = 250;
const every = setInterval;

/** @type {(act: (...rest: unknown[]) => void, ms: number, ...rest: unknown[]) => NodeJS.Timeout} */
function setTickInterval(act, ms, ...rest) {
  if (ms !== TICK_MS) return every(act, ms, ...rest);
  let last = Date.now();
  const handle = every(() => {
    for (; Date.now() - last >= ms && !Reflect.get(handle, '_destroyed'); last += ms) act(...rest);
  }, 10);
  return handle;
}

Object.assign(globalThis, { setInterval: setTickInterval });
