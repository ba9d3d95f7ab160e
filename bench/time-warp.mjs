// Preloaded into the service. After SIGUSR2 its clocks and its long timers run a day in a minute.
// Short timers stay as they are: they wait for herdr and Git, which keep to real time.
const RATE = 1440;
const LONG_MS = 5000;

const { Date: RealDate, setTimeout: realSetTimeout } = globalThis;
const realNow = performance.now.bind(performance);
/** @type {Map<NodeJS.Timeout, { dueAt: number, fire: () => void }>} */
const pending = new Map();
/** @type {number | undefined} */
let warpedAt;
const gained = () => (warpedAt === undefined ? 0 : Math.floor((realNow() - warpedAt) * (RATE - 1)));

performance.now = () => realNow() + gained();
const now = () => RealDate.now() + gained();
globalThis.Date = new Proxy(RealDate, {
  construct: (target, parts, subclass) => Reflect.construct(target, parts.length > 0 ? parts : [now()], subclass),
  get: (target, name) => (name === 'now' ? now : Reflect.get(target, name)),
});
Object.assign(globalThis, { setTimeout: setWarpedTimeout });

/** @type {(act: (...rest: unknown[]) => void, ms: number, ...rest: unknown[]) => NodeJS.Timeout} */
function setWarpedTimeout(act, ms, ...rest) {
  const timer = realSetTimeout(act, ms, ...rest);
  if (ms >= LONG_MS) pending.set(timer, { dueAt: performance.now() + ms, fire: () => act(...rest) });
  return timer;
}

process.on('SIGUSR2', () => {
  warpedAt ??= realNow();
  setInterval(() => {
    for (const [timer, { dueAt, fire }] of pending) {
      const isCleared = Reflect.get(timer, '_destroyed');
      if (!isCleared && performance.now() < dueAt) continue;
      pending.delete(timer);
      if (isCleared) continue;
      clearTimeout(timer);
      fire();
    }
  }, 20).unref();
});
