import { join } from 'node:path';
import type { AgentRecord } from '../herdr/records.ts';
import type { HerdrServer } from '../herdr/server.ts';
import { until } from '../until.ts';
import { configurePi, installPiIntegration } from './setup.ts';

export type PiOptions = {
  name?: string;
  model: { url: string };
  cwd?: string;
  integration?: boolean;
  /** Asks before each command. With `silent`, herdr is not told of the dialog. */
  approvals?: boolean | 'silent';
  args?: string[];
  pane?: { pane_id: string };
};

let count = 0;

/** Starts a real pi in a new workspace, or in `pane`, and resolves with its agent record once it takes prompts. */
export async function addPi(session: HerdrServer, options: PiOptions): Promise<AgentRecord> {
  const { name = `pi${++count}`, model, cwd, integration = true, approvals = false, args = [], pane } = options;
  const flags = ['--provider', configurePi(session.sandbox, model), '--model', 'm'];
  if (integration) await installPiIntegration(session.sandbox);
  // Another pi in this home may have installed the integration.
  else flags.push('--no-extensions');
  if (approvals) {
    flags.push('-e', join(import.meta.dirname, approvals === 'silent' ? 'approvals-silent.ts' : 'approvals.ts'));
  }

  const { pane_id } = pane ?? (await session.addShell({ cwd, label: name }));
  await session.startAgent({ name, kind: 'pi', pane_id, args: [...flags, ...args], timeout_ms: 120_000 });
  const readyAgent = async () => {
    const agent = await session.agent(pane_id);
    const isReported = !integration || (agent.agent_session && agent.screen_detection_skipped);
    // herdr calls an agent ready after 3 s, even if it has drawn nothing yet.
    return agent.interactive_ready && isReported && /─{20}[\s\S]* m$/m.test(await session.read(pane_id)) && agent;
  };
  return until(`pi to be ready in ${pane_id}`, readyAgent).catch(async (error) => {
    throw new Error(`pi did not start. Its screen:\n${await session.read(pane_id)}`, { cause: error });
  });
}
