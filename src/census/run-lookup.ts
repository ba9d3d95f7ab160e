import { isOutage } from '../core/errors.ts';
import type { Census } from './census.ts';
import type { AgentIdentity } from './identity.ts';
import { hasExited, isSameProcess } from './process.ts';
import type { AgentRun } from './run.ts';
import type { AgentRuns } from './runs.ts';

type RunLoss = { outcome: 'exited' | 'replaced' | 'interrupted'; reason: string };

/** One of these is set: the run, proof that it is over, or why it cannot be seen just now. */
export type RunLookup = { run?: AgentRun; gone?: RunLoss; obstacle?: string };

const EXITED: RunLoss = { outcome: 'exited', reason: 'exited' };
export const REPLACED: RunLoss = { outcome: 'replaced', reason: 'replaced' };

/** Finds an agent's run, and inspects it. `relocate` also searches for its records again. */
export async function lookUpRun(census: Census, identity: AgentIdentity, relocate = false): Promise<RunLookup> {
  const machine = census.findMachine(identity.machine);
  if (!machine) return { gone: { outcome: 'interrupted', reason: 'machine_removed' } };
  const { source } = machine;
  // Do not wait for a machine that is known to be unreachable.
  if (!source || (source.remote && source.remote.link().state !== 'up')) return outageOf(identity);
  const { runs, address } = source;
  const isInOtherSession = identity.herdrSession !== address.session;
  try {
    if (await hasExited(runs.host, identity))
      return { gone: isInOtherSession ? EXITED : await explainExit(identity, runs) };
  } catch (error) {
    if (!isOutage(error)) throw error;
    return outageOf(identity);
  }
  if (isInOtherSession) return { obstacle: 'other_session' };
  if (machine.problem) return outageOf(identity);
  const run = runs.ofProcess(identity) ?? runs.inTerminal(identity.terminalId);
  await run?.inspect({ relocate });
  if (run?.outage) return outageOf(identity);
  if (run && isSameProcess(identity, run.process)) return { run };
  // The host cannot see processes, so go by herdr alone.
  if (identity.birth === null) return { gone: await explainExit(identity, runs) };
  return { obstacle: 'not_in_foreground' };
}

export const outageOf = ({ machine }: AgentIdentity): RunLookup => ({
  obstacle: machine ? 'machine_unreachable' : 'herdr_unreachable',
});

async function explainExit(identity: AgentIdentity, runs: AgentRuns): Promise<RunLoss> {
  const pane = await runs.herdr.findPane(identity.paneId).catch(() => null);
  if (pane === undefined) return { outcome: 'exited', reason: 'pane_closed' };
  if (pane?.terminalId !== identity.terminalId) return { outcome: 'interrupted', reason: 'herdr_stopped' };
  const successor = runs.inTerminal(identity.terminalId)?.process;
  // herdr lists a dead process until its shell collects it, and the host then has no birth for it.
  const isAlive = successor && (successor.birth !== null || identity.birth === null);
  return isAlive && !isSameProcess(identity, successor) ? REPLACED : EXITED;
}
