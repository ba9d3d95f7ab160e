import { ClankieError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';

/** This computer's machine id, and the first part of its refs. */
export const LOCAL = 'local';

/** One herdr session. `machine` is the id of a profile, and is left out for this computer. */
export type SessionAddress = { machine?: string; session: string };

/** `id` is a pane's, or a tab's or a workspace's. */
export const formatRef = ({ machine, session }: SessionAddress, id: string): string =>
  `${machine ? `ssh/${machine}` : LOCAL}/${session}/${id}`;

export function parseRef(text: string): (SessionAddress & { id: string }) | undefined {
  const [, machine, session, id] = /^(?:local|ssh\/([^/]+))\/([^/]+)\/([^/]+)$/.exec(text) ?? [];
  return session && id ? { machine, session, id } : undefined;
}

/** A terminal's id in the fleet. herdr's id is not enough, since two machine profiles can lead to one session. */
export const terminalOf = ({ machine, terminalId }: { machine?: string; terminalId: string }): string =>
  machine ? `${terminalId}@${machine}` : terminalId;

type Addressed = { ref: string; name: string | null; pane_id: string };

export const matchesTarget = (target: string, { ref, name, pane_id }: Addressed): boolean =>
  // A name that looks like a ref must not capture what is meant for another machine.
  parseRef(target) ? target === ref : target === name || target === pane_id;

/** Finds the one agent that a ref, name or pane id means. herdr never sees the text: it would take "2" for a position. */
export function resolveTarget<Agent extends Addressed>(target: string, agents: readonly Agent[], machines = 1): Agent {
  const found = agents.filter((agent) => matchesTarget(target, agent));
  const [only, second] = found;
  if (!only) throw new ClankieError('target_not_found', `No agent in the fleet is "${oneLine(target, 100)}".`);
  // Any machine may have a pane of that id, with or without an agent.
  if (!second && (machines === 1 || target !== only.pane_id)) return only;
  const refs = found.map(({ ref }) => ref);
  throw ambiguousTargetError(target, refs);
}

export function ambiguousTargetError(target: string, candidates: string[]): ClankieError {
  const why = candidates.length === 1 ? 'does not say which machine. It could be' : 'could be';
  const message = `"${oneLine(target, 100)}" ${why} ${candidates.join(' or ')}.`;
  return new ClankieError('ambiguous_target', message, { candidates });
}
