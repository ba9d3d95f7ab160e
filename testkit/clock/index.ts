import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { until } from '../until.ts';

export type ClockState = { aheadMs: number; heldAt?: number };
type ClockOptions = { onEnd?: (dispose: () => void) => void };

const PRELOAD = new URL('preload.mjs', import.meta.url);

/**
 * The clock of every Node process that is started with its `env`. The clock runs as usual until it is held. It controls `Date`,
 * `performance.now` and timers of a second or more, but not a socket's own timeout.
 */
export async function createClock({ onEnd = onTestFinished }: ClockOptions = {}) {
  const folder = mkdtempSync('/tmp/clock');
  const state: ClockState = { aheadMs: 0 };
  const replies = new Map<Socket, { round: number; waits: number[] }>();
  let round = 0;
  const server = createServer((socket) => {
    replies.set(socket, { round: -1, waits: [] });
    createInterface({ input: socket })
      .on('error', () => {})
      .on('line', (line) => replies.has(socket) && replies.set(socket, JSON.parse(line)));
    socket.on('close', () => replies.delete(socket)).write(`${round}\n`);
  });
  await once(server.listen(join(folder, 'socket')), 'listening');
  onEnd(() => {
    server.close();
    for (const socket of replies.keys()) socket.destroy();
    rmSync(folder, { recursive: true });
  });

  /** Resolves when every process has the new time, and has fired what fell due. */
  async function announce() {
    writeFileSync(join(folder, 'next'), JSON.stringify(state));
    renameSync(join(folder, 'next'), join(folder, 'state'));
    const mine = ++round;
    for (const socket of replies.keys()) socket.write(`${mine}\n`);
    const haveAll = () => [...replies.values()].every((reply) => reply.round >= mine);
    await until('every process to take the time', haveAll, { intervalMs: 5 });
  }

  const clock = {
    env: { NODE_OPTIONS: `--import=${PRELOAD}`, TEST_CLOCK: folder },
    now: () => (state.heldAt ?? Date.now()) + state.aheadMs,
    /** Time stands still, however slow the computer, until `skip` or `release`. */
    hold() {
      state.heldAt ??= Date.now();
      return announce();
    },
    release() {
      state.aheadMs = clock.now() - Date.now();
      state.heldAt = undefined;
      return announce();
    },
    /** One jump, as after a laptop's sleep: a timer that repeats fires once. */
    skip(ms: number) {
      state.aheadMs += ms;
      return announce();
    },
    /** The lengths that the timers which are now running were set to. */
    async waits() {
      await announce();
      return [...replies.values()].flatMap(({ waits }) => waits);
    },
    untilWaiting: (ms: number): Promise<unknown> =>
      until(`a timer of ${ms} ms`, async () => (await clock.waits()).includes(ms)),
  };
  return clock;
}
