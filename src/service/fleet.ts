import { Census } from '../census/census.ts';
import { FleetStore } from '../census/fleet-store.ts';
import type { MachineCensus } from '../census/machine-census.ts';
import { localSource, remoteSource } from '../census/source.ts';
import { backoffDelay } from '../core/backoff.ts';
import { messageOf } from '../core/errors.ts';
import type { Journal } from '../core/journal.ts';
import type { Log } from '../core/log.ts';
import type { Store } from '../core/store.ts';
import { sleep } from '../core/waiting.ts';
import { herdrMissingError } from '../herdr/cli.ts';
import { Herdr } from '../herdr/client.ts';
import { ensureServer } from '../herdr/managed.ts';
import { isServerAbsent } from '../herdr/socket.ts';
import type { Uses } from '../integrations/shared/context.ts';
import type { Bound } from './bind.ts';

// Long enough for a herdr that is being upgraded to come back by itself.
const RESTART_BACKOFF = { first: 3000, longest: 60_000 };
const FIRST_READING_MS = 150;
const SMALL_FLEET = 20;

/** The census is empty until `watchFleet`, so that others can subscribe first. */
export function makeCensus({ settings, binding }: Bound, store: Store, journal: Journal, log: Log): Census {
  if (!binding) {
    const missing = herdrMissingError(settings);
    log.warn({ hint: missing.hint }, missing.message);
    return new Census(missing, log);
  }
  return new Census(localSource(binding.session, new Herdr(binding.socket), store, journal), log);
}

/** Keeps the census's machines in step with the list of machines. */
export function followMachines(services: Uses<'census' | 'machines' | 'store' | 'journal' | 'signal'>): void {
  const { census, machines, store, journal, signal } = services;
  function follow(): void {
    const listed = machines.list();
    for (const each of census.machines) {
      const remote = each.source?.remote;
      if (remote && !listed.includes(remote)) census.remove(each);
    }
    for (const machine of listed) {
      if (!census.findMachine(machine.profile.id)) census.add(remoteSource(machine, store, journal));
    }
  }
  follow();
  void machines.changed.listen(signal, follow);
  // These were removed while the service was down.
  for (const machine of FleetStore.listMachines(store)) {
    if (!census.findMachine(machine)) new FleetStore(store, journal, { machine, session: '' }).forget();
  }
}

/** Takes the first census of the bound session, and keeps all of it fresh. No other machine is waited for. */
export async function watchFleet(census: Census, { binding, server }: Bound, log: Log, signal: AbortSignal) {
  void census.keepFresh(signal);
  const { local } = census;
  await local.poll();
  // A small fleet's agents are inspected before the first request. A large one must not delay start-up.
  if (local.agents.length <= SMALL_FLEET)
    await Promise.race([local.source?.runs.awaitInspections(), sleep(FIRST_READING_MS)]);
  if (binding?.runtime !== 'managed' || !server) return;
  void keepServerUp(local, () => ensureServer(binding.session, server), log, signal);
}

/** Best effort: the alert is in the journal either way. */
export function showAlertsInHerdr(journal: Journal, store: Store, { local: { source } }: Census): void {
  const notify = (text: string) => source?.herdr.notify('Clankie', text).catch(() => {});
  journal.onAppend('alert', ({ text }) => store.afterCommit(() => notify(text)));
}

// Only a server that is gone is started again. One that is slow or frozen may hold the owner's agents.
async function keepServerUp(local: MachineCensus, start: () => Promise<unknown>, log: Log, signal: AbortSignal) {
  let retries = 0;
  let lastStartAt = Number.NEGATIVE_INFINITY;
  while (!signal.aborted) {
    if (!isServerAbsent(local.problem)) {
      await local.changed.next(signal);
      continue;
    }
    retries = performance.now() - lastStartAt < RESTART_BACKOFF.longest * 2 ? retries + 1 : 0;
    await sleep(backoffDelay(retries, RESTART_BACKOFF), signal);
    if (signal.aborted || !isServerAbsent(local.problem)) continue;
    await start().then(
      () => log.info({}, 'started the managed herdr server again'),
      (error) => log.error({ reason: messageOf(error) }, 'cannot start the managed herdr server'),
    );
    lastStartAt = performance.now();
    await local.poll();
  }
}
