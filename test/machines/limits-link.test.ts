import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createClock } from '../../testkit/clock/index.ts';
import { isPending, waitBriefly, withTimeoutTicks } from '../../testkit/clock/ticks.ts';
import { FAR, tryLimit } from '../../testkit/limits.ts';
import { quote } from '../../testkit/quote.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { hasSsh, prepareSsh } from '../../testkit/sshd.ts';
import { until } from '../../testkit/until.ts';
import { createPair } from './support.ts';

/** A login shell that runs a script first, at the next login only. */
function makeShell() {
  const folder = scratchFolder();
  const [path, next] = [join(folder, 'shell'), join(folder, 'next')];
  const script = `first=$(cat ${quote(next)} 2>/dev/null) && rm ${quote(next)} && eval "$first"; exec /bin/bash "$@"`;
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { path, folder, beginWith: (text) => writeFileSync(next, text), hasBegun: () => !existsSync(next) };
}

/** Fails so many times in a row that the pause has long stopped growing. `spoil` gives what ends the fault. */
async function tryPauses(seconds, kind, spoil) {
  const clock = await createClock();
  // Pauses are spread at random. These are all 999/1000 of their most, which also tells them from other timers.
  const NODE_OPTIONS = `${clock.env.NODE_OPTIONS} --import=data:text/javascript,Math.random=()=>0.998`;
  const isPause = (ms) => ms.toFixed(3) % 999 === 0;
  const world = await createPair({ env: { ...clock.env, NODE_OPTIONS } });
  const { far, add, link } = world;
  const mend = await spoil(world);
  await clock.hold();
  expect(await add()).toMatchObject({ state: 'down', fault: { kind } });
  const nextPause = () => until('a pause', async () => (await clock.waits()).find(isPause));
  for (let count = 0; count < 10; count++) await clock.skip((await nextPause()) + 1);
  const pause = await nextPause();
  expect(pause).toBeCloseTo(seconds * 999);
  mend();
  const tries = far.relay.connections;
  await clock.skip(pause - 1);
  await waitBriefly();
  expect(far.relay.connections).toBe(tries);
  await clock.skip(2);
  await expect.poll(link).toMatchObject({ state: 'up' });
}

describe.skipIf(!hasSsh)('the limits of a link', () => {
  if (!hasSsh) return test('needs sshd');

  tryLimit('machineConnectSeconds', 'a slow login is waited for, and a stuck one tried again', async (seconds) => {
    const [clock, shell] = [await createClock(), makeShell()];
    const { far, call, add, link } = await createPair({ env: withTimeoutTicks(clock) }, { shell: shell.path });
    const gate = join(shell.folder, 'gate');
    await clock.hold();
    async function addAfter(ms, script) {
      shell.beginWith(script);
      const adding = add();
      await until('the login', shell.hasBegun);
      await clock.skip(ms);
      return { adding };
    }
    const slow = await addAfter(seconds * 1000 - 1, `until [ -e ${quote(gate)} ]; do sleep 0.1; done`);
    expect(await isPending(slow.adding)).toBe(true);
    writeFileSync(gate, '');
    expect((await slow.adding).state).toBe('up');
    await call('machine.remove', { machine: 'far' });

    const stuck = await addAfter(seconds * 1000, 'cat >/dev/null');
    expect((await stuck.adding).fault.message).toBe(`There is no route to far: no answer in ${seconds} s`);
    await expect.poll(link).toMatchObject({ state: 'up' });
    await call('machine.remove', { machine: 'far' });

    // ssh keeps its own time for an sshd that says nothing.
    far.relay.freeze();
    expect((await add()).fault).toMatchObject({ kind: 'no_route', message: expect.stringContaining('timed out') });
    far.relay.mend();
    await expect.poll(link).toMatchObject({ state: 'up' });
  });

  // In real time, which ssh keeps.
  tryLimit('machineSilenceSeconds', 'a link outlasts a gap, and is made anew after silence', async (seconds) => {
    const { far, call, add, link } = await createPair();
    const { since } = await add();
    const list = () => call('herdr.read', { method: 'pane.list', params: { machine: 'far' } });
    await list();
    far.relay.freeze();
    await sleep(seconds * 500);
    far.relay.mend();
    await expect.poll(list).toMatchObject({ result: { panes: [] } });
    expect([(await link()).since, far.sshd.logins()]).toEqual([since, 1]);

    far.relay.freeze();
    await expect.poll(link, { timeout: seconds * 1000 * FAR }).toMatchObject({ fault: { kind: 'connection_lost' } });
    far.relay.mend();
    await expect.poll(link).toMatchObject({ state: 'up' });
    expect(far.sshd.logins()).toBe(2);
  });

  tryLimit('machineRetrySeconds', 'the pause grows no longer, and the machine comes back', (seconds) =>
    tryPauses(seconds, 'no_route', ({ far }) => {
      far.relay.cut();
      return far.relay.mend;
    }),
  );

  tryLimit('machineKeyRetrySeconds', 'the pause after a refused key grows no longer', (seconds) =>
    tryPauses(seconds, 'key_refused', async ({ sandbox }) => {
      const { config } = await prepareSsh(sandbox);
      const good = readFileSync(config, 'utf8');
      writeFileSync(config, `PubkeyAuthentication no\n${good}`);
      return () => writeFileSync(config, good);
    }),
  );

  tryLimit('machineReplyBytes', 'a full answer is read, and a longer one makes the link anew', async (bytes) => {
    const shell = makeShell();
    const { call, add, link } = await createPair({}, { shell: shell.path });
    // What a login prints is the first answer.
    shell.beginWith(`head -c ${bytes} /dev/zero`);
    expect((await add()).state).toBe('up');
    await call('machine.remove', { machine: 'far' });

    shell.beginWith(`head -c ${bytes * FAR} /dev/zero`);
    expect((await add()).fault).toMatchObject({
      kind: 'connection_lost',
      message: `The connection to far was dropped: one answer was longer than ${bytes} bytes.`,
    });
    await expect.poll(link).toMatchObject({ state: 'up' });
  });
});
