import { readLinkStatus } from '../../src/integrations/link/state.ts';
import type { Fault, ScheduledFault } from '../plan.ts';
import { retryUntil, sleep } from '../waiting.ts';
import type { World } from '../world/world.ts';
import type { BareScript } from './bare.ts';
import { call } from './owner.ts';
import type { Pace } from './pace.ts';

/** Resolves when one fault has happened and is over. `roll` gives its random numbers, from 0 up to 1. */
type Injector = (number: number, roll: (purpose: string) => number) => Promise<unknown>;

/** How often each fault happened. One that this machine cannot bring about is left out. */
export type FaultCounts = Partial<Record<Fault, number>>;

/** Injects each fault as it falls due. The kinds do not wait for each other, so they overlap. */
export async function injectFaults(world: World, bare: BareScript, pace: Pace): Promise<FaultCounts> {
  const { schedule, random } = world.plan;
  const counts: FaultCounts = {};
  async function injectAll(fault: Fault, inject: Injector, all: ScheduledFault[]) {
    counts[fault] = 0;
    for (const { number, at } of all) {
      await pace.reach(at);
      await inject(number, (purpose) => random(fault, number, purpose));
      counts[fault]++;
    }
  }
  const injectors = listInjectors(world, bare);
  await Promise.all([...schedule].map(([fault, all]) => injectors[fault] && injectAll(fault, injectors[fault], all)));
  return counts;
}

function listInjectors(world: World, bare: BareScript): Record<Fault, Injector | undefined> {
  const { service, here, far = here, remote, edgeRelay, disk, provider, clankie } = world;
  const waitAWhile = (share: number) => sleep(1000 + 3000 * share);
  let refusals = Promise.resolve();
  const refuse = (status: number): Injector => {
    async function refuseForAWhile(share: number) {
      const before = provider.refusals;
      provider.status = status;
      // With no work left, nothing else would ask.
      const asking = sleep(3000).then(async () => {
        if (provider.refusals === before) await call(world, 'turn.start', { text: 'Are you there?' });
      });
      await Promise.all([retryUntil(`a ${status}`, () => provider.refusals > before, 20), waitAWhile(share), asking]);
      provider.status = undefined;
    }
    return (_, roll) => (refusals = refusals.then(() => refuseForAWhile(roll('spell'))));
  };

  return {
    async kill(_, roll) {
      // One in ten may fall in the start-up that follows the previous kill.
      if (roll('early') > 0.1) await service.untilUp();
      await sleep(1200 * roll('moment'));
      bare.kill();
      await service.kill();
    },
    herdr: (number) => (number % 3 === 1 ? far : here).restart(number % 2 === 0 ? 'SIGTERM' : 'SIGKILL'),
    crash(_, roll) {
      let tries = 0;
      return retryUntil('an agent to crash', () =>
        (roll(`where ${++tries}`) < 0.7 ? here : far).crash(roll(`${tries}`)),
      );
    },
    rate_limit: refuse(429),
    server_error: refuse(500),
    ssh:
      remote &&
      (async (number, roll) => {
        await retryUntil('the machine to be connected', async () =>
          (await clankie.client.call('fleet', {})).machines.every(({ reachable }) => reachable),
        );
        // A reset, a silence that ends in one, and a silence after which all that was held arrives.
        if (number % 3 === 0) remote.relay.cut();
        else remote.relay.freeze();
        await waitAWhile(roll('spell'));
        if (number % 3 === 1) remote.relay.cut();
        remote.relay.mend();
      }),
    async link(number, roll) {
      await retryUntil('the link to be connected', () => readLinkStatus(clankie.places).state === 'connected');
      edgeRelay.drops = number % 2 === 0 ? 'up' : 'down';
      await waitAWhile(roll('loss'));
      edgeRelay.isDown = true;
      edgeRelay.cut();
      await waitAWhile(roll('spell'));
      edgeRelay.isDown = false;
    },
    disk:
      disk &&
      (async (number, roll) => {
        disk.fill(number % 2 === 0 ? 0 : Math.floor(40_000 * roll('spare')));
        await sleep(2000);
        await waitAWhile(roll('spell'));
        disk.free();
      }),
  };
}
