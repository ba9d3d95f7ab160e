import { sendSignal } from '../src/hosts/signal.ts';
import { addClankie } from '../testkit/clankie.ts';
import { type HerdrSession, startHerdr } from '../testkit/herdr/session.ts';
import { type Model, type Script, startModel } from '../testkit/model.ts';
import { configurePi, installPiIntegration } from '../testkit/pi/setup.ts';
import type { Sandbox } from '../testkit/sandbox.ts';
import { until } from '../testkit/until.ts';
import { playFixer, writeBuggyRepository } from './bugs.ts';
import { crew, playAgent } from './crew.ts';
import { writeProject } from './project.ts';

const SESSION = 'demo';

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** Resolves when each agent is where the story begins and the service has seen it there. */
export async function setStage(sandbox: Sandbox, playCaptain: Script, signal: AbortSignal) {
  const step = <Result>(start: () => Result) => {
    signal.throwIfAborted();
    return start();
  };
  const project = writeProject(sandbox.home);
  writeBuggyRepository(sandbox.home);
  const captainModel = await startScript(sandbox, playCaptain);
  const agentModel = await startScript(sandbox, (request) => playFixer(request) ?? playAgent(request));

  const herdr = await step(() => startHerdr(sandbox, SESSION));
  sandbox.onDispose(() => endAgents(herdr));
  await step(() => {
    configurePi(sandbox, agentModel);
    const installed = installPiIntegration(sandbox);
    // The install writes in the home, so it must end before the home is removed.
    sandbox.onDispose(() => installed.catch(() => {}));
    return installed;
  });
  // The first workspace has the focus, and herdr shows a finish there as idle.
  await herdr.addShell({ cwd: project, label: 'shop' });

  const clankie = step(() =>
    addClankie(sandbox, {
      settings: {
        'herdr.session': SESSION,
        'herdr.runtime': 'external',
        'captain.model': 'scripted/demo',
        'captain.baseUrl': captainModel.url,
        'captain.workingDirectory': project,
      },
    }),
  );
  // In the foreground, so that an early Ctrl+C cannot leave one behind that is still starting.
  const service = clankie.follow(['serve', '--json'], { timeout: 0 });

  await startAgents(herdr, agentModel, project);
  await until('the service to start', () => {
    if (service.subprocess.nodeChildProcess.exitCode) throw new Error(`The service did not start: ${service.output()}`);
    return service.lines<{ running?: true }>()[0]?.running;
  });
  const untilSeen = (name: string, status: string) =>
    until(`${name} to be ${status}`, async () =>
      (await clankie.fleet()).agents.some((agent) => agent.name === name && agent.status === status),
    );
  for (const { name, status } of crew) await untilSeen(name, status);
  return { sandbox, herdr, clankie, untilSeen, signal };
}

async function startScript(sandbox: Sandbox, script: Script) {
  const model = await startModel((request) => {
    // Nothing reads the record, and the demo may be left open.
    model.requests.length = 0;
    return script(request);
  });
  sandbox.onDispose(model.close);
  return model;
}

function startAgents(herdr: HerdrSession, model: Model, project: string) {
  return Promise.all(
    crew.map(async ({ name, folder, brief, approvals }) => {
      await herdr.addPi({ name, model, approvals, cwd: `${project}/${folder}` });
      if (brief) await herdr.call('agent.prompt', { target: name, text: brief });
    }),
  );
}

/** A pi that is only hung up on waits for its model, and may then write in a home that has been removed. */
async function endAgents(herdr: HerdrSession) {
  const { panes } = await herdr.snapshot().catch(() => ({ panes: [] }));
  const ending = panes.map(async ({ pane_id }) => {
    const { process_info } = await herdr.call('pane.process_info', { pane_id });
    for (const { pid } of process_info.foreground_processes) sendSignal(pid, 'SIGKILL');
  });
  // Some panes will have closed by themselves.
  await Promise.allSettled(ending);
}
