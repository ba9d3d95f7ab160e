import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, vi } from 'vitest';
import { Machine } from '../../src/machines/machine.ts';
import { createSandbox } from '../../testkit/sandbox.ts';
import { addRemote } from '../../testkit/sshd.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';

export const NEVER = new AbortController().signal;

/** A sandbox for a whole file, in which this process finds the scratch ssh. */
export async function createHome() {
  const home = await createSandbox({ herdr: false });
  for (const name of ['PATH', 'HOME']) vi.stubEnv(name, home.env[name]);
  // The worker goes on to other files.
  afterAll(() => home.dispose().finally(() => vi.unstubAllEnvs()));
  return home;
}

/** A world, and a computer that its `add` makes the machine `far`. */
export async function createPair(here = {}, there = {}) {
  const world = await createWorld(here);
  const call = (name, input = {}) => world.clankie.client.call(name, input, { waitMs: 0 });
  return {
    ...world,
    call,
    far: await addRemote(world.sandbox, 'far', there),
    add: () => call('machine.add', { label: 'far', target: 'far' }),
    link: async () => (await call('machine.list')).machines[0],
  };
}

export const profileOf = (target, session = 'default') => ({ id: target, label: target, target, session });

/** A machine in this process, once its first try has ended. */
export async function connect(home, target, session) {
  const ending = new AbortController();
  home.onDispose(() => ending.abort());
  const machine = new Machine(profileOf(target, session), mkdtempSync(join(home.root, 's')), ending.signal);
  void machine.keepConnected();
  await until('the first try', () => machine.link().state !== 'connecting', { intervalMs: 10 });
  return Object.assign(machine, { end: () => ending.abort() });
}

export const untilLink = (machine, state) =>
  until(`the link to be ${state}`, async () => {
    if (state === 'up') await machine.tryNow(NEVER);
    return machine.link().state === state;
  });

export const failureOf = (promise) => promise.then(() => 'It did not fail', JSON.stringify).then(JSON.parse);
