import { coalesce } from '../core/coalesce.ts';
import { messageOf } from '../core/errors.ts';
import type { Journal } from '../core/journal.ts';
import type { Log } from '../core/log.ts';
import type { Places } from '../core/places.ts';
import type { Store } from '../core/store.ts';
import type { Binding } from '../herdr/binding.ts';
import type { HerdrCli } from '../herdr/cli.ts';
import { localHost } from '../hosts/local.ts';
import type { Machine } from './machine.ts';
import { Machines } from './machines.ts';
import type { TypeIntoShell } from './marker.ts';
import { machineOperations } from './operations.ts';
import { destinationSchema, Profiles } from './profiles.ts';
import { type CallDevice, transportFinder } from './transports.ts';
import { verifyOperations } from './verify-operations.ts';

type MachineDependencies = {
  places: Places;
  cli: HerdrCli | undefined;
  binding: Binding | undefined;
  typeIntoShell: TypeIntoShell;
  callDevice: CallDevice;
  /** Reads a machine's agents now. */
  takeCensus(machine: string): Promise<void>;
  store: Store;
  journal: Journal;
  log: Log;
  signal: AbortSignal;
};

/** `machines` is complete at once, from the store. Nothing is connected until `start`. */
export function assembleMachines(dependencies: MachineDependencies) {
  const { places, cli, binding, typeIntoShell, callDevice, takeCensus, store, journal, log, signal } = dependencies;
  const profiles = new Profiles(store, journal);
  let isStarted = false;
  const connect = (machine: Machine) => {
    void machine.linkChanged.listen(machine.signal, () => {
      const { state, fault } = machine.link();
      const fields = { machine: machine.profile.id, state, fault: fault?.kind ?? null };
      log.info({ ...fields, reason: fault?.message }, 'the link to a machine has changed');
      if (state === 'up') profiles.markReached(machine.profile);
      journal.append('machine.link', fields);
    });
    void machine.keepConnected();
  };
  const machines = new Machines(places.sshSockets, (machine) => isStarted && connect(machine));
  machines.sync(profiles.list());
  void profiles.changed.listen(signal, () => machines.sync(profiles.list()));

  // A failed listing says nothing about the machines, so they stay as they were.
  const syncFromHerdr = coalesce(async () => {
    try {
      const enabled = (await cli?.listMachines())?.filter((machine) => machine.enabled);
      if (!enabled || signal.aborted) return;
      const leftOut = profiles.syncFromHerdr(enabled.filter((each) => destinationSchema.safeParse(each).success));
      if (leftOut > 0) log.warn({ left_out: leftOut }, "there is no room for all of herdr's saved machines");
    } catch (error) {
      log.warn({ reason: messageOf(error) }, "cannot follow herdr's saved machines");
    }
  });

  function start(): void {
    isStarted = true;
    for (const machine of machines.list()) connect(machine);
    const unwatch = localHost.watch([places.herdrMachines], syncFromHerdr);
    signal.addEventListener('abort', () => {
      unwatch();
      machines.close();
    });
    void syncFromHerdr();
  }
  const operations = {
    ...machineOperations(profiles, machines, syncFromHerdr, takeCensus),
    ...verifyOperations(transportFinder(binding, machines, callDevice), typeIntoShell),
  };
  return { machines, operations, start };
}
