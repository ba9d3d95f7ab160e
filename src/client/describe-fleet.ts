import { describeDuration, oneLine, plural } from '../core/text.ts';
import type { Agent, Fleet, MachineState } from './types.ts';

export const hasRemoteMachines = (fleet: Fleet): boolean => fleet.machines.length > 1;

/** Remote machines only: this computer's problem is in the fleet's own `reason`. */
export const listUnreachable = (fleet: Fleet): MachineState[] => fleet.machines.slice(1).filter(({ reason }) => reason);

/** " on MACHINE", to follow a remote agent's name. */
export function formatMachineSuffix({ machines }: Fleet, { machine }: Agent): string {
  return machine === 'local' ? '' : ` on ${oneLine(machines.find(({ id }) => id === machine)?.label ?? machine, 30)}`;
}

export function describeStaleness({ as_of }: MachineState): string {
  return as_of ? `stale for ${describeDuration((Date.now() - Date.parse(as_of)) / 1000)}` : 'not seen yet';
}

/** A machine's count of agents, and how stale it is. */
export function describeMachine(machine: MachineState): string {
  const total = Object.values(machine.counts).reduce((sum, count) => sum + count);
  const agents = plural(total, 'agent');
  if (machine.reachable) return agents;
  return machine.as_of ? `${agents}, ${describeStaleness(machine)}` : describeStaleness(machine);
}
