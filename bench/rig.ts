import { closeSync, copyFileSync, fsyncSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Places } from '../src/core/places.ts';
import { addClankie, type Clankie, type DottedSettings, modelSettings } from '../testkit/clankie.ts';
import type { Fake } from '../testkit/herdr/fakes.ts';
import { type HerdrSession, startHerdr } from '../testkit/herdr/session.ts';
import { type Model, startModel } from '../testkit/model.ts';
import { present } from '../testkit/present.ts';
import type { Env, Sandbox } from '../testkit/sandbox.ts';
import { until } from '../testkit/until.ts';
import { adoptStore, age } from './aged-store.ts';
import type { BenchOptions } from './options.ts';
import { seedStore } from './seed-store.ts';

const SESSION = 'bench';

export type Service = Clankie & { pid: number; startupMs: number; stop(): Promise<unknown> };
type ServeOptions = { settings?: DottedSettings; env?: Env; hasFleet?: boolean; store?: string | null };

/** What every figure is measured on: a herdr full of idle agents, a scripted model, and ways to start a service. */
export type Rig = {
  sandbox: Sandbox;
  herdr: HerdrSession;
  model: Model;
  agents: [Fake, ...Fake[]];
  /** herdr 0.8 replays past events to a new subscriber, ten a second, and Clankie reads every agent once. */
  replayMs: number;
  /** A count of trials, or a length of time, cut down under --quick. */
  scale(full: number): number;
  seedStore(): Promise<string>;
  agedStore(): Promise<string>;
  /** Runs `clankie serve` on a new home, with a copy of `store` if there is one. Resolves when it has the whole fleet. */
  serve(options?: ServeOptions): Promise<Service>;
  /** A service that is past its start-up. Figures share it, to save waiting for that again. */
  settledService(whileSettling?: (service: Service) => Promise<unknown>): Promise<Service>;
  /** Leaves herdr with no service on it. */
  stopService(): Promise<void>;
};

export async function buildRig(
  sandbox: Sandbox,
  { agents: total, quick, aged: isAged }: BenchOptions,
  signal: AbortSignal,
): Promise<Rig> {
  const model = await startModel();
  sandbox.onDispose(model.close);
  signal.throwIfAborted();
  const herdr = await startHerdr(sandbox, SESSION);
  // herdr reads each one's status off its screen, as it must for most real agents.
  const [first, ...others] = await herdr.addFakes(total, (index) => ({
    name: `agent-${index + 1}`,
    title: `Task ${index + 1} of the benchmark`,
    status: 'screen',
  }));
  let homes = 0;
  let shared: Service | undefined;
  let seed: Promise<string> | undefined;
  let aged: string | undefined;

  const rig: Rig = {
    sandbox,
    herdr,
    model,
    agents: [present(first, 'agent'), ...others],
    replayMs: total * 100 + 2000,
    scale: (full) => (quick ? Math.ceil(full / 5) : full),

    seedStore: () => (seed ??= seedStore(sandbox, model, rig.serve)),
    async agedStore() {
      if (aged) return aged;
      const path = join(sandbox.root, 'aged.db');
      copyFileSync(await rig.seedStore(), path);
      age(await rig.seedStore(), path, { share: rig.scale(5) / 5 });
      aged = path;
      return aged;
    },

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
      if (store) installStore(store, clankie.places);
      const startedAt = performance.now();
      const { subprocess, output } = clankie.follow(['serve', '--json'], { timeout: 0 });
      async function isHealthy() {
        if (subprocess.nodeChildProcess.exitCode) throw new Error(`The service did not start: ${output()}`);
        const status = await clankie.client.call('status', {}).catch(() => undefined);
        return status?.running && (!hasFleet || (status.herdr.reachable && status.herdr.agents === total));
      }
      await until('the service to be healthy', isHealthy, { intervalMs: 10 });
      async function stop() {
        if (subprocess.kill()) await subprocess;
      }
      return {
        ...clankie,
        pid: present(subprocess.pid, 'pid of the service'),
        startupMs: performance.now() - startedAt,
        stop,
      };
    },

    async settledService(whileSettling = (_service) => sleep(rig.replayMs)) {
      if (shared) return shared;
      shared = await rig.serve();
      await whileSettling(shared);
      return shared;
    },
    async stopService() {
      await shared?.stop();
      shared = undefined;
    },
  };
  if (isAged) await rig.agedStore();
  return rig;
}

function installStore(from: string, places: Places) {
  copyFileSync(from, places.store);
  adoptStore(places);
  // The service's first write would otherwise wait for the whole copy to reach the disk.
  const file = openSync(places.store, 'r+');
  fsyncSync(file);
  closeSync(file);
}
