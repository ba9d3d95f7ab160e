import { closeSync, copyFileSync, fsyncSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addClankie, modelSettings } from '../testkit/clankie.ts';
import { startHerdr } from '../testkit/herdr/session.ts';
import { startModel } from '../testkit/model.ts';
import { until } from '../testkit/until.ts';
import { age } from './aged-store.ts';
import { seedStore } from './seed-store.ts';

const SESSION = 'bench';

/** What every figure is measured on: a herdr full of idle agents, a scripted model, and ways to start a service. */
export async function buildRig(sandbox, { agents: total, quick, aged: isAged }, signal) {
  const model = await startModel();
  sandbox.onDispose(model.close);
  signal.throwIfAborted();
  const herdr = await startHerdr(sandbox, SESSION);
  // herdr reads each one's status off its screen, as it must for most real agents.
  const agents = await herdr.addFakes(total, (index) => ({
    name: `agent-${index + 1}`,
    title: `Task ${index + 1} of the benchmark`,
    status: 'screen',
  }));
  let homes = 0;
  let shared = null;
  let seed = null;
  let aged = null;

  const rig = {
    sandbox,
    herdr,
    model,
    agents,
    /** herdr 0.8 replays past events to a new subscriber, ten a second, and Clankie reads every agent once. */
    replayMs: total * 100 + 2000,
    /** A count of trials, or a length of time, cut down under --quick. */
    scale: (full) => (quick ? Math.ceil(full / 5) : full),

    seedStore: () => (seed ??= seedStore(rig)),
    async agedStore() {
      if (aged) return aged;
      const path = join(sandbox.root, 'aged.db');
      copyFileSync(await rig.seedStore(), path);
      age(await seed, path, { share: rig.scale(5) / 5 });
      aged = path;
      return aged;
    },

    /** Runs `clankie serve` on a new home, with a copy of `store` if there is one, and resolves when it answers with the whole fleet. */
    async serve({ settings, env, hasFleet = true, store = isAged ? aged : null } = {}) {
      signal.throwIfAborted();
      const bound = { 'herdr.session': SESSION, 'herdr.runtime': 'external' };
      const clankie = addClankie(sandbox, {
        env: { CLANKIE_HOME: join(sandbox.root, `home${++homes}`), ...env },
        settings: {
          ...modelSettings(model),
          ...(hasFleet ? bound : { 'herdr.bin': join(sandbox.root, 'no-herdr') }),
          ...settings,
        },
      });
      if (store) copyAndFlush(store, clankie.places.store);
      const startedAt = performance.now();
      const { subprocess, output } = clankie.follow(['serve', '--json'], { timeout: 0 });
      async function isHealthy() {
        if (subprocess.exitCode) throw new Error(`The service did not start: ${output()}`);
        const status = await clankie.client.call('status', {}).catch(() => undefined);
        return status?.running && (!hasFleet || (status.herdr.reachable && status.herdr.agents === total));
      }
      await until('the service to be healthy', isHealthy, { intervalMs: 10 });
      const stop = () => subprocess.kill() && subprocess;
      return { ...clankie, pid: subprocess.pid, startupMs: performance.now() - startedAt, stop };
    },

    /** A service that is past its start-up. Figures share it, to save waiting for that again. */
    async settledService(whileSettling = (_service) => sleep(rig.replayMs)) {
      if (shared) return shared;
      shared = await rig.serve();
      await whileSettling(shared);
      return shared;
    },
    /** Leaves herdr with no service on it. */
    async stopService() {
      await shared?.stop();
      shared = null;
    },
  };
  if (isAged) await rig.agedStore();
  return rig;
}

// The service's first write would otherwise wait for the whole copy to reach the disk.
function copyAndFlush(from, to) {
  copyFileSync(from, to);
  const file = openSync(to, 'r+');
  fsyncSync(file);
  closeSync(file);
}
