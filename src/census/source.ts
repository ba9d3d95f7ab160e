import { ClankieError } from '../core/errors.ts';
import type { Journal } from '../core/journal.ts';
import type { Store } from '../core/store.ts';
import type { Herdr } from '../herdr/client.ts';
import { localHost } from '../hosts/local.ts';
import type { Machine } from '../machines/machine.ts';
import { FleetStore } from './fleet-store.ts';
import type { SessionAddress } from './refs.ts';
import { kindOnLocalClock } from './remote-clock.ts';
import { AgentRuns } from './runs.ts';

/** One herdr session, and all that is needed to follow its agents. `remote` is missing for the bound session. */
export type CensusSource = {
  address: SessionAddress;
  herdr: Herdr;
  runs: AgentRuns;
  store: FleetStore;
  remote?: Machine;
};

export function localSource(session: string, herdr: Herdr, store: Store, journal: Journal): CensusSource {
  const address = { session };
  const runs = new AgentRuns({ address, herdr, host: localHost });
  return { address, herdr, runs, store: new FleetStore(store, journal, address) };
}

export function remoteSource(remote: Machine, store: Store, journal: Journal): CensusSource {
  const { profile, herdr, host } = remote;
  const address = { machine: profile.id, session: profile.session };
  const fleetStore = new FleetStore(store, journal, address);
  const kindOf = kindOnLocalClock(remote, fleetStore);
  return { address, herdr, runs: new AgentRuns({ address, herdr, host, kindOf }), store: fleetStore, remote };
}

export function unreachableError(machine: Machine, cause?: ClankieError): ClankieError {
  const { profile } = machine;
  const { state, fault } = machine.link();
  const message =
    fault?.message ?? (state === 'up' ? cause?.message : undefined) ?? `${profile.target} has not answered yet.`;
  return new ClankieError('machine_unreachable', message, { hint: fault?.hint, machine: profile.id, sent: false });
}
