import { describeDuration, oneLine, plural } from '../core/text.ts';
import type { Agent, Fleet, MachineState } from './types.ts';

// A service that has not been restarted since an upgrade lists no machines.
export const hasRemoteMachines = (fleet: Fleet): boolean => fleet.machines?.length > 1;

/** Those that cannot be reached, apart from this one, of which the fleet's own `reason` tells. */
export const listUnreachable = (fleet: Fleet): MachineState[] =>
  fleet.machines?.slice(1).filter(({ reason }) => reason) ?? [];

const machineOf = (fleet: Fleet, { machine }: Agent): MachineState | undefined =>
  fleet.machines?.find(({ id }) => id === machine);

/** What goes after an agent's name to tell it from a namesake elsewhere. It is empty on this computer. */
export function formatMachineSuffix(fleet: Fleet, agent: Agent): string {
  return agent.machine === 'local' ? '' : ` on ${oneLine(machineOf(fleet, agent)?.label ?? agent.machine, 30)}`;
}

export function describeStaleness({ as_of }: MachineState): string {
  return as_of ? `stale for ${describeDuration((Date.now() - Date.parse(as_of)) / 1000)}` : 'not seen yet';
}

/** A machine's agents, and how fresh that is. */
export function describeMachine(machine: MachineState): string {
  const agents = plural(
    Object.values(machine.counts).reduce((sum, count) => sum + count),
    'agent',
  );
  if (machine.reachable) return agents;
  return machine.as_of ? `${agents}, ${describeStaleness(machine)}` : describeStaleness(machine);
}
