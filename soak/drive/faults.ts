import { readLinkStatus } from '../../src/integrations/link/state.ts';
import type { Blow, Fault } from '../plan.ts';
import { insist, sleep } from '../waiting.ts';
import type { World } from '../world/world.ts';
import type { BareScript } from './bare.ts';
import { call } from './owner.ts';
import type { Pace } from './pace.ts';

/** `roll` gives this blow's own numbers, from 0 up to 1. It resolves when the fault has happened and is over. */
type Strike = (number: number, roll: (purpose: string) => number) => Promise<unknown>;

/** How often each fault happened. One that this machine cannot bring about is left out. */
export type Tally = Partial<Record<Fault, number>>;

/** Brings about each kind of fault as its blows fall due. The kinds do not wait for each other, so they overlap. */
export async function inflictFaults(world: World, bare: BareScript, pace: Pace): Promise<Tally> {
  const { blows, dice } = world.plan;
  const tally: Tally = {};
  async function inflict(fault: Fault, strike: Strike, all: Blow[]) {
    tally[fault] = 0;
    for (const { number, at } of all) {
      await pace.reach(at);
      await strike(number, (purpose) => dice(fault, number, purpose));
      tally[fault]++;
    }
  }
  const strikes = listStrikes(world, bare);
  await Promise.all([...blows].map(([fault, all]) => strikes[fault] && inflict(fault, strikes[fault], all)));
  return tally;
}

function listStrikes(world: World, bare: BareScript): Record<Fault, Strike | undefined> {
  const { service, here, far = here, remote, wire, disk, provider, clankie } = world;
  const spell = (share: number) => sleep(1000 + 3000 * share);
  let weather = Promise.resolve();
  const refuse = (status: number): Strike => {
    async function rage(share: number) {
      const before = provider.refusals;
      provider.status = status;
      // With no work left, nothing else would ask.
      const asking = sleep(3000).then(async () => {
        if (provider.refusals === before) await call(world, 'turn.start', { text: 'Are you there?' });
      });
      await Promise.all([insist(`a ${status}`, () => provider.refusals > before, 20), spell(share), asking]);
      provider.status = undefined;
    }
    return (_, roll) => (weather = weather.then(() => rage(roll('spell'))));
  };

  return {
    async kill(_, roll) {
      // One in ten may fall in the start-up that follows the last.
      if (roll('early') > 0.1) await service.untilUp();
      await sleep(1200 * roll('moment'));
      bare.kill();
      await service.kill();
    },
    herdr: (number) => (number % 3 === 1 ? far : here).restart(number % 2 === 0 ? 'SIGTERM' : 'SIGKILL'),
    crash(_, roll) {
      let tries = 0;
      return insist('an agent to crash', () => (roll(`where ${++tries}`) < 0.7 ? here : far).crash(roll(`${tries}`)));
    },
    rate_limit: refuse(429),
    server_error: refuse(500),
    ssh:
      remote &&
      (async (number, roll) => {
        await insist('the machine to be connected', async () =>
          (await clankie.client.call('fleet', {})).machines.every(({ reachable }) => reachable),
        );
        // A reset, a silence that ends in one, and a silence after which all that was held arrives.
        if (number % 3 === 0) remote.relay.cut();
        else remote.relay.freeze();
        await spell(roll('spell'));
        if (number % 3 === 1) remote.relay.cut();
        remote.relay.mend();
      }),
    async link(number, roll) {
      await insist('the link to be connected', () => readLinkStatus(clankie.places).state === 'connected');
      wire.drops = number % 2 === 0 ? 'up' : 'down';
      await spell(roll('loss'));
      wire.isDown = true;
      wire.cut();
      await spell(roll('spell'));
      wire.isDown = false;
    },
    disk:
      disk &&
      (async (number, roll) => {
        disk.fill(number % 2 === 0 ? 0 : Math.floor(40_000 * roll('spare')));
        await sleep(2000);
        await spell(roll('spell'));
        disk.free();
      }),
  };
}
