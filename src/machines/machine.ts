import * as z from 'zod';
import type { Topic } from '../core/topic.ts';
import type { RunHerdr } from '../herdr/cli.ts';
import type { Herdr } from '../herdr/client.ts';
import type { Environment } from '../hosts/environment.ts';
import type { Host } from '../hosts/host.ts';
import type { Runner } from '../hosts/runner.ts';
import type { MachineFault } from '../hosts/ssh/faults.ts';
import type { TerminalSize } from '../hosts/terminal-size.ts';

/**
 * One herdr session on a computer that SSH reaches. `id` is made of `a-z`, `0-9` and `-`, is never `local`, and once
 * reached always means this target and session. A label need not be unique, and can be reused.
 */
export const profileSchema = z.object({
  id: z.string(),
  label: z.string(),
  target: z.string(),
  session: z.string(),
  origin: z.enum(['clankie', 'herdr']),
});

export type MachineProfile = z.infer<typeof profileSchema>;

export type MachineLink = {
  /** `connecting` only until the first try has ended. Later tries are made while it is `down`. */
  state: 'connecting' | 'up' | 'down';
  /** Rises with each new connection. Ids that were read in an earlier epoch must be read again. */
  epoch: number;
  /** When this state began, in epoch milliseconds. */
  since: number;
  /** Set while the link is `down`. */
  fault: MachineFault | null;
};

/** Absolute paths on the machine. `state` is Clankie's folder there, and need not exist yet. */
export type MachineFolders = { home: string; state: string; worktrees: string; archive: string };

/**
 * The object lasts as long as its profile, through every reconnection. While the link is not up, each call fails at
 * once with `sent: false` in the error's details, and a call that is cut in flight has `sent: true`. herdr's calls
 * fail with `herdr_unreachable`, and all else with `machine_unreachable`.
 */
export type Machine = {
  readonly profile: MachineProfile;
  readonly herdr: Herdr;
  /** A local path, for the functions in `src/herdr/` that take one. It is absent while the link is not up. */
  readonly socket: string;
  /** `watch` polls, and calls back after a reconnection. `query` rejects if the machine has no `sqlite3`. */
  readonly host: Host;
  /** A program's own failure is a value. A failure of the link rejects, so it is never taken for an exit status. */
  readonly runner: Runner;
  /** Aborts when the profile is removed or the service stops. */
  readonly signal: AbortSignal;
  /** Fires when the link's state, epoch or fault has changed. */
  readonly linkChanged: Topic;
  link(): MachineLink;
  /** Throws while the link is not up. */
  folders(): MachineFolders;
  /** Runs herdr's program on the profile's session, like `runTethered`. */
  runHerdr: RunHerdr;
  measureTerminal(pid: number): Promise<TerminalSize | undefined>;
  /** For a local `git fetch` or `git push`, which needs `env` added. Throws while the link is not up. */
  gitRemote(repository: string): { url: string; env: Environment };
};

export type Machines = {
  /** Complete from the start, whether or not they can be reached. */
  list(): Machine[];
  /** By id, or else by label. Throws `machine_not_found`, or `ambiguous_target` for a label that several have. */
  find(name: string): Machine;
  /** Fires when a machine is added or removed. */
  readonly changed: Topic;
};
