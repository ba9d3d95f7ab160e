import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { Relay } from '../../../src/integrations/link/relay.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { addClankie } from '../../../testkit/clankie.ts';
import { createClock } from '../../../testkit/clock/index.ts';
import { connectTo, NOTHING_LOGGED, simulateDevice, startEdge, untilLink } from '../../../testkit/edge.ts';
import { FAR, tryLimit } from '../../../testkit/limits.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { until } from '../../../testkit/until.ts';

// Like a version manager's shim, it leaves the work to a child, which ends when the test lets it.
const NPM = `#!/bin/sh
echo 'npm warn config This is not why.' >&2
sh -c 'echo $$ > "$HOME/pid"; while [ -e "$HOME/pid" ]; do sleep 0.1; done'
bin="\${3#--prefix=}/node_modules/wrangler/bin"
mkdir -p "$bin" && touch "$bin/wrangler.js"`;

async function makeSandbox() {
  const sandbox = await createSandbox({ herdr: false });
  onTestFinished(sandbox.dispose);
  return sandbox;
}

async function makeHeldHome() {
  const [sandbox, clock] = await Promise.all([makeSandbox(), createClock()]);
  await clock.hold();
  return { sandbox, clock, clankie: addClankie(sandbox, { env: clock.env }) };
}

tryLimit(
  'edgeInstallSeconds',
  'a slow install is waited for, and a hung one fails and leaves nothing',
  async (limit) => {
    const { sandbox, clock, clankie } = await makeHeldHome();
    writeFileSync(join(sandbox.bin, 'npm'), NPM, { mode: 0o755 });
    const pidFile = join(sandbox.home, 'pid');
    async function installFor(ms) {
      const running = clankie.run(['edge', 'deploy', '--dry-run', '--json']);
      const pid = await until('npm to begin', () => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
      await clock.untilWaiting(limit * 1000);
      await clock.skip(ms);
      return { pid, printed: running.then(({ stdout }) => JSON.parse(stdout)) };
    }
    const hung = await installFor(limit * 1000 * FAR);
    expect((await hung.printed).error).toMatchObject({
      code: 'download_failed',
      message: expect.stringMatching(`^npm did not install wrangler@\\S+ within ${limit} s`),
    });
    expect(readdirSync(join(clankie.places.edge, 'programs'))).toEqual([]);
    await until("npm's child to end", () => !isRunning(hung.pid));
    rmSync(pidFile);

    const slow = await installFor(limit * 1000 - 1);
    rmSync(pidFile);
    expect(await slow.printed).toMatchObject({ deployed: false });
  },
);

function isRunning(pid) {
  try {
    return !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z');
  } catch {
    return false;
  }
}

tryLimit('edgeAnswerSeconds', 'a slow answer is taken, and with none a change is unknown', async (limit) => {
  const { sandbox, clock, clankie } = await makeHeldHome();
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  sandbox.onDispose(() => void server.close().closeAllConnections());
  const [url, secrets] = [`http://127.0.0.1:${server.address().port}`, new Secrets(clankie.places)];
  secrets.write('edge-owner', { host: 'workerd', url, key: 'k' });
  async function ask(command, ms, { before, after } = {}) {
    const running = clankie.run(['edge', command, '--json']);
    const [, response] = await once(server, 'request');
    // Which of two ways the command fails depends on whether it has read this, but the outcome does not.
    if (before) await new Promise((resolve) => response.write(before, () => sleep(300).then(resolve)));
    await clock.skip(ms);
    if (after) response.end(after);
    return JSON.parse((await running).stdout);
  }
  expect(await ask('connectors', limit * 1000 - 1, { after: '{"connectors":[]}' })).toEqual({ connectors: [] });
  const message = `The Edge at ${url} did not answer within ${limit} s.`;
  for (const before of [undefined, '{"co']) {
    expect((await ask('connectors', limit * 1000 * FAR, { before })).error).toMatchObject({
      code: 'edge_unreachable',
      message,
    });
    expect((await ask('invite', limit * 1000 * FAR, { before })).error).toMatchObject({
      code: 'delivery_unknown',
      message,
    });
  }

  // A link waits for its welcome in real time.
  secrets.write('edge-device', { url, device_id: 'dev_1', secret: 's' });
  server.on('upgrade', (_, socket) => sandbox.onDispose(() => void socket.on('error', () => {}).destroy()));
  clankie.follow(['edge', 'link', 'run']);
  await untilLink(clankie, 'unreachable');
});

// It takes real time, since the Edge's timers are workerd's. Heartbeats keep the link up meanwhile.
tryLimit(
  'edgeCallSeconds',
  'a slow result is given, and one that is too late is kept on its receipt',
  async (limit) => {
    const edge = await startEdge(await makeSandbox());
    const [app, device] = await Promise.all([connectTo(edge), simulateDevice(edge, 'only')]);
    const [begun, release] = [[], Promise.withResolvers()];
    const relay = new Relay({
      async bridge({ input }, { key = 'read' }) {
        if (input.method) return succeeded({ result: { receipt: { id: 'r_1', delivery_state: 'delivered' } } });
        begun.push(key);
        await (key === 'slow' ? sleep(limit * 750) : release.promise);
        return succeeded({ receipt_id: 'r_1', key });
      },
    });
    const link = device.link(relay);
    await link.is('connected');
    const patiently = { timeout: limit * 1000 * 3 };
    const [slow, late, read] = await Promise.all([
      app.attempt('exec', { idempotency_key: 'slow' }, patiently),
      app.attempt('exec', { idempotency_key: 'late' }, patiently),
      app.attempt('inspect', {}, patiently),
    ]);
    const message = expect.stringContaining(`The device did not answer within ${limit} s.`);
    expect(slow).toMatchObject({ ok: true, key: 'slow' });
    expect(late).toMatchObject({ error: { code: 'delivery_unknown', message }, idempotency_key: 'late' });
    expect(read.error).toMatchObject({ code: 'device_offline', message });

    const show = async () => (await app.call('clankie.receipt.show', { id: late.receipt_id })).result;
    expect(await show()).toMatchObject({ delivery_state: 'delivery_unknown', late_result: null });
    release.resolve();
    await expect.poll(show).toMatchObject({ delivery_state: 'delivered', late_result: { ok: true, key: 'late' } });
    expect([begun.sort(), link.states]).toEqual([['late', 'read', 'slow'], ['connected']]);
    expect(await edge.kill()).toMatch(NOTHING_LOGGED);
  },
);
