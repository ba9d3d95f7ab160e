import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { readLinkStatus } from '../../../src/integrations/link/state.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { addClankie } from '../../../testkit/clankie.ts';
import { createClock } from '../../../testkit/clock/index.ts';
import { addEdgeRelay, connectTo, simulateDevice, untilLink } from '../../../testkit/edge.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { makeProject } from '../../../testkit/mcp.ts';
import { checkPeakMemory } from '../../../testkit/memory.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { until } from '../../../testkit/until.ts';
import { startClockedEdge } from './clocked.ts';

const HEARTBEAT_MS = limits.linkHeartbeatSeconds * 1000;

/** A link's own process, on a held `clock`, with a wire to an Edge whose clock is held too. No service runs. */
async function startLink() {
  const sandbox = await createSandbox({ herdr: false });
  onTestFinished(sandbox.dispose);
  const [edge, clock, root] = await Promise.all([
    startClockedEdge(sandbox),
    createClock(),
    makeProject(sandbox, 'app', { a: '' }),
  ]);
  const [app, wire, { device_id, secret }] = await Promise.all([
    connectTo(edge),
    addEdgeRelay(edge),
    simulateDevice(edge, 'only'),
  ]);
  const clankie = addClankie(sandbox, {
    settings: { 'herdr.bin': join(sandbox.root, 'none'), 'workstation.roots': [root] },
  });
  new Secrets(clankie.places).write('edge-device', { url: wire.url, device_id, secret });
  await clock.hold();
  const { subprocess } = clankie.follow(['edge', 'link', 'run'], { env: clock.env, timeout: 0 });
  sandbox.onDispose(() => checkPeakMemory(subprocess.pid));
  await untilLink(clankie, 'connected');

  /** Does something that makes the Edge send a frame, and returns when that has reached the link. */
  async function untilHeard(act) {
    const before = wire.passed.down;
    const result = await act();
    await until('a frame for the link', () => wire.passed.down > before, { intervalMs: 5 });
    // The link has been round its event loop by the time that it answers twice.
    await clock.waits();
    await clock.waits();
    return result;
  }
  const stateOf = () => readLinkStatus(clankie.places).state;
  return { edge, clock, app, wire, clankie, root, untilHeard, stateOf };
}

tryLimit('linkHeartbeatSeconds', 'a heartbeat goes at each interval, and a long sleep costs no link', async (limit) => {
  const { clock, wire, untilHeard, stateOf } = await startLink();
  const before = wire.passed.up;
  for (let beats = 0; beats < FAR; beats++) {
    await clock.skip(limit * 1000 - 1);
    await sleep(50);
    expect(wire.passed.up).toBe(before + beats);
    await untilHeard(() => clock.skip(1));
  }
  await untilHeard(() => clock.skip(limit * 1000 * FAR));
  expect([wire.passed.up, wire.connections, stateOf()]).toEqual([before + FAR + 1, 1, 'connected']);
});

tryLimit('linkSilenceSeconds', 'each end bears silence up to the limit, and then gives the link up', async (limit) => {
  const { edge, clock, app, wire, clankie, stateOf } = await startLink();
  const presence = async () => (await app.use('devices')).devices[0].connection;
  Object.assign(wire, { drops: 'up', isDown: true });
  for (let left = limit * 1000 - 1; left > 0; left -= HEARTBEAT_MS) await clock.skip(Math.min(left, HEARTBEAT_MS));
  await edge.skip(limit * 1000 - 1);
  expect([stateOf(), await presence()]).toEqual(['connected', 'online']);

  await clock.skip(1);
  await untilLink(clankie, 'unreachable');
  // The Edge has heard nothing of that.
  expect(await presence()).toBe('online');
  await edge.skip(1);
  expect(await presence()).toBe('offline');
  await edge.skip(limit * 1000 * FAR);
  expect(await app.attempt('exec')).toMatchObject({
    error: { code: 'device_offline' },
    delivery_state: 'not_delivered',
  });

  Object.assign(wire, { isDown: false }).cut();
  await until('the link to return', async () => stateOf() === 'connected' || void (await clock.skip(1000)));
  expect(await presence()).toBe('online');
});

tryLimit(
  'linkBackoffSeconds',
  'pauses grow to the limit and no further, however long the Edge is away',
  async (limit) => {
    const { clock, wire, clankie, stateOf } = await startLink();
    Object.assign(wire, { isDown: true }).cut();
    // The clock sees only pauses of a second or more. The link's other timers are round numbers.
    const nextPause = () =>
      until('a pause', async () => (await clock.waits()).find((ms) => !Number.isInteger(ms)), { intervalMs: 5 });
    const pauses = [];
    while (pauses.length < 100) {
      const [pause, tries] = [await nextPause(), wire.connections];
      pauses.push(pause);
      await clock.skip(Math.floor(pause) - 1);
      expect([wire.connections, stateOf()]).toEqual([tries, 'unreachable']);
      await clock.skip(2);
      await until('another try', () => wire.connections > tries, { intervalMs: 5 });
    }
    // They are random, and the chance that none is so long is under one in a billion.
    expect(Math.max(...pauses)).toSatisfy((ms) => ms > limit * 750 && ms <= limit * 1000);

    await nextPause();
    wire.isDown = false;
    await clock.skip(limit * 1000);
    await untilLink(clankie, 'connected');
  },
);

tryLimit('linkHoldSeconds', 'a call is held up to the limit, and one that is refused never runs', async (limit) => {
  const { clock, app, clankie, root, untilHeard } = await startLink();
  const append = (word) =>
    app.attempt('exec', { project_root: root, command: `echo ${word} >> log` }, { timeout: 180_000 });
  async function holdFor(ms, word) {
    const { calling } = await untilHeard(() => ({ calling: append(word) }));
    await untilHeard(() => clock.skip(ms));
    return { calling };
  }
  const late = await holdFor(limit * 1000 * FAR, 'late');
  expect(await late.calling).toMatchObject({ error: { code: 'service_not_running' }, delivery_state: 'not_delivered' });

  const early = await holdFor(limit * 1000 - 1, 'early');
  await clankie.start();
  expect(await early.calling).toMatchObject({ ok: true, exit_code: 0 });
  expect(readFileSync(join(root, 'log'), 'utf8')).toBe('early\n');
});

tryLimit(
  'edgeOpenCharacters',
  'long calls are held whole up to the limit, and the rest are not sent',
  async (limit) => {
    const { edge, app, wire, clankie, root } = await startLink();
    const content = 'x'.repeat(limits.requestBytes - 10_000);
    const admitted = Math.ceil(limit / content.length);
    const refusals = [];
    const writing = times(limits.edgeOpenCalls, async (at) => {
      const path = join(root, `${at}.txt`);
      const { ok, error, delivery_state } = await app.attempt('fs_write', { path, content }, { timeout: 180_000 });
      if (!ok) refusals.push(`${error.code} ${delivery_state}`);
      return existsSync(path) && readFileSync(path, 'utf8') === content;
    });
    await until('the rest to be refused', () => refusals.length >= writing.length - admitted);
    await clankie.start();
    expect((await Promise.all(writing)).filter(Boolean)).toHaveLength(admitted);
    expect([new Set(refusals), wire.connections]).toEqual([new Set(['limit_exceeded not_delivered']), 1]);
    await app.use('fs_write', { path: join(root, 'after.txt'), content });
    edge.checkMemory();
  },
);
