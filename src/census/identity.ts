import { ClankieError } from '../core/errors.ts';
import { pollUntil } from '../core/waiting.ts';
import { completeIdentity } from '../delivery/observation.ts';
import type { AgentIdentity } from '../delivery/prompt.ts';
import type { Census } from './census.ts';

/** The run that a target means now. The prompt will go to that run or to none. */
export async function identifyTarget(census: Census, target: string): Promise<AgentIdentity> {
  const { agent, run } = await census.find(target);
  // One that herdr is just launching has no process yet.
  const found = run.pane.isLaunching
    ? await pollUntil(() => census.find(agent.ref).then((each) => each.run.process && each), {
        timeoutMs: 10_000,
        everyMs: 250,
      })
    : { agent, run };
  const process = found?.run.process;
  if (!found || !process || found.agent.terminal_id !== agent.terminal_id) {
    const hint = 'herdr has restarted, and starts it again when its other panes are quiet or you open herdr.';
    throw new ClankieError('target_not_found', `No agent is running in ${agent.ref}.`, run.isUnstarted ? { hint } : {});
  }
  const { ref, name, kind } = found.agent;
  const { terminalId, paneId } = found.run.pane;
  const { pid, birth } = process;
  const { machine, session: herdrSession } = found.run.address;
  return completeIdentity(
    {
      pid,
      birth,
      ref,
      machine,
      herdrSession,
      name,
      kind: kind ?? '',
      terminalId,
      paneId,
      session: null,
      conversation: null,
    },
    found.run,
  );
}
