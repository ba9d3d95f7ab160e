// Preloaded into each of Clankie's processes, so that a test decides when their clocks move and their long timers fire.
import { readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import timers from 'node:timers';
import promises from 'node:timers/promises';

/** @typedef {(...rest: unknown[]) => void} Callback */

// Shorter timers poll and debounce, and keep to real time.
const LONG_MS = 1000;
const NEVER_MS = 2 ** 31 - 1;
const folder = String(process.env.TEST_CLOCK);
const real = { Date, setTimeout, setInterval, clearTimeout, sleep: promises.setTimeout };
/** @type {Map<NodeJS.Timeout, { ms: number, repeats: boolean, dueAt: number, fire: () => void }>} */
const pending = new Map();
let state = readState();
const startedAt = now() - performance.now();

/** @returns {import('./index.ts').ClockState} */
function readState() {
  try {
    return JSON.parse(readFileSync(join(folder, 'state'), 'utf8'));
  } catch {
    return { aheadMs: 0 };
  }
}

function now() {
  return (state.heldAt ?? real.Date.now()) + state.aheadMs;
}

/** @type {(repeats: boolean, act: Callback, ms: number, ...rest: unknown[]) => NodeJS.Timeout} */
function schedule(repeats, act, ms, ...rest) {
  // A real timer that never fires keeps the process alive, and is what the caller clears.
  const handle = real.setTimeout(() => {}, NEVER_MS);
  handle.refresh = () => {
    pending.set(handle, { ms, repeats, dueAt: now() + ms, fire: () => act(...rest) });
    return handle;
  };
  return handle.refresh();
}

/** @param {NodeJS.Timeout} handle */
function clear(handle) {
  pending.delete(handle);
  real.clearTimeout(handle);
}

async function fireDue() {
  const due = [...pending].filter(([, { dueAt }]) => dueAt <= now()).sort(([, a], [, b]) => a.dueAt - b.dueAt);
  for (const [handle, timer] of due) {
    if (pending.get(handle) !== timer) continue;
    if (timer.repeats) handle.refresh();
    else clear(handle);
    timer.fire();
    await new Promise(setImmediate);
  }
}

/** @type {(ms: number, value: unknown, options?: import('node:timers').TimerOptions) => Promise<unknown>} */
function sleep(ms, value, options = {}) {
  const { signal, ref = true } = options;
  if (!(ms >= LONG_MS) || signal?.aborted) return real.sleep(ms, value, options);
  return new Promise((resolve) => {
    const abort = () => {
      clear(handle);
      resolve(real.sleep(0, value, options));
    };
    const handle = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    }, ms);
    if (!ref) handle.unref();
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** @type {(name: 'setTimeout' | 'setInterval', repeats: boolean) => (act: Callback, ms: number, ...rest: unknown[]) => unknown} */
const takeOver =
  (name, repeats) =>
  (act, ms, ...rest) =>
    ms >= LONG_MS ? schedule(repeats, act, ms, ...rest) : real[name](act, ms, ...rest);
const replacements = {
  setTimeout: takeOver('setTimeout', false),
  setInterval: takeOver('setInterval', true),
  clearTimeout: clear,
  clearInterval: clear,
};
Object.assign(globalThis, replacements);
Object.assign(timers, replacements);
Object.assign(promises, { setTimeout: sleep });
syncBuiltinESMExports();
performance.now = () => now() - startedAt;
globalThis.Date = new Proxy(real.Date, {
  construct: (target, parts, subclass) => Reflect.construct(target, parts.length > 0 ? parts : [now()], subclass),
  get: (target, name) => (name === 'now' ? now : Reflect.get(target, name)),
});
AbortSignal.timeout = (ms) => {
  const controller = new AbortController();
  const reason = new DOMException('The operation was aborted due to timeout', 'TimeoutError');
  setTimeout(() => controller.abort(reason), ms).unref();
  return controller.signal;
};

real.setInterval(fireDue, 20).unref();
const line = connect(join(folder, 'socket')).unref();
createInterface({ input: line })
  .on('error', () => {})
  .on('line', async (round) => {
    state = readState();
    await fireDue();
    line.write(`${JSON.stringify({ round: Number(round), waits: [...pending.values()].map(({ ms }) => ms) })}\n`);
  });
