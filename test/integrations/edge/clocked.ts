import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { execa } from 'execa';
import { startEdge } from '../../../testkit/edge.ts';
import { checkPeakMemory } from '../../../testkit/memory.ts';
import { until } from '../../../testkit/until.ts';

const WORKERD = createRequire(import.meta.url)('workerd').default;
// workerd stamps a heartbeat with the true time, which from here is never too long ago.
const LONG_AGO = Date.parse('2020-01-01');

/**
 * An Edge whose `Date` stands still until `skip`, though its timers keep to real time. It is the bundle and the
 * configuration that `clankie edge serve` wrote, with a module in front.
 */
export async function startClockedEdge(sandbox) {
  const edge = await startEdge(sandbox);
  await edge.kill();
  const cwd = join(edge.owner.places.edge, 'workerd');
  copyFileSync(join(import.meta.dirname, 'clocked-worker.js'), join(cwd, 'clocked.js'));
  const front = 'modules = [(name = "clocked.js", esModule = embed "clocked.js"), ';
  writeFileSync(
    join(cwd, 'clocked.capnp'),
    readFileSync(join(cwd, 'config.capnp'), 'utf8').replace('modules = [', front),
  );

  let [server, now] = [null, LONG_AGO];
  const tell = () => fetch(edge.url, { headers: { 'test-now': String(now) } });
  sandbox.onDispose(() => edge.kill());
  Object.assign(edge, {
    now: () => now,
    skip(ms) {
      now += ms;
      return tell();
    },
    start() {
      server = execa(WORKERD, ['serve', 'clocked.capnp'], { cwd, reject: false, killSignal: 'SIGKILL' });
      return until('workerd to start', () => tell().catch(() => false));
    },
    checkMemory: () => checkPeakMemory(server.pid),
    /** Gives what workerd logged. */
    async kill() {
      server.kill();
      return (await server).stderr;
    },
  });
  await edge.start();
  return edge;
}
