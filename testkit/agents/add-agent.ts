import { attachClient, type ClientOptions } from '../herdr/attach.ts';
import type { HerdrSession } from '../herdr/session.ts';
import type { PiOptions } from '../pi/add-pi.ts';
import { present } from '../present.ts';
import { until } from '../until.ts';
import { configureAgent, type OptionalKind } from './setup.ts';

type AgentOptions = PiOptions & {
  kind: OptionalKind | 'pi';
  client?: ClientOptions | false;
  trusted?: boolean;
  env?: Record<string, string>;
};

// Told apart here by plain text, so that starting an agent does not rest on the readers under test.
const READY = {
  gemini: /Type your message/,
  qwen: /Type your message/,
  omp: /^╰─ *$/m,
  claude: /^❯.*\n─{20}/m,
  codex: /^[›»] .*\n(─{20}.*| *)\n {2}m /m,
  opencode: /Build · m[\s\S]*╹▀{20}/,
};
const HOOKS_REVIEW = /Hooks need review[\s\S]*2\. Trust all/;

let count = 0;
const clients = new WeakMap<HerdrSession, false | ReturnType<typeof attachClient>>();

/**
 * Starts a real agent of a kind that Clankie reads in a new workspace, and resolves with its agent record once it
 * takes prompts. `model` comes from `startAgentModel`. With `trusted: false` it resolves at the folder trust dialog.
 * An integration is installed for the whole sandbox, so start the agents that must lack it first.
 *
 * A herdr client is attached first, as owners have one. `client` holds `attachClient`'s options, or is false for none.
 * A session gets one client, so the first agent's choice holds for the rest.
 */
export async function addAgent(session: HerdrSession, { kind, client = {}, ...options }: AgentOptions) {
  await attachOnce(session, client);
  if (kind === 'pi') return session.addPi(options);
  const { sandbox } = session;
  const { name = `${kind}${++count}`, model, cwd = sandbox.home, args = [] } = options;
  const { integration = true, approvals = false, trusted = true } = options;
  const setup = configureAgent(sandbox, kind, { model, cwd, approvals: Boolean(approvals), trusted });
  if (integration && kind !== 'gemini') await sandbox.runHerdr(['integration', 'install', kind], { reject: true });

  const env = { ...setup.env, ...options.env };
  const { pane_id } = (await session.call('workspace.create', { cwd, label: name, focus: false, env })).root_pane;
  // Under Node 24 on Linux, herdr knows Gemini CLI only by this. It would take a shell that began with it for the agent.
  if (kind === 'gemini') await session.run(pane_id, 'export HERDR_AGENT=gemini');
  await session.startAgent({ name, kind, pane_id, args: [...setup.args, ...args], timeout_ms: 120_000 });
  let hasTrustedHooks = false;
  const readyAgent = async () => {
    const [agent, screen] = await Promise.all([session.agent(pane_id), session.read(pane_id)]);
    if (!trusted) return /Trust this folder|Do you trust/.test(screen) && agent;
    if (!hasTrustedHooks && HOOKS_REVIEW.test(screen)) {
      hasTrustedHooks = true;
      await session.call('pane.send_keys', { pane_id, keys: ['down', 'enter'] });
    }
    return agent.interactive_ready && READY[kind].test(screen) && agent;
  };
  return until(`${kind} to be ready in ${pane_id}`, readyAgent, { intervalMs: 100 }).catch(async (error) => {
    throw new Error(`${kind} did not start. Its screen:\n${await session.read(pane_id)}`, { cause: error });
  });
}

/** Attaches a client to the session, unless an earlier call has, or has chosen to have none. */
export function attachOnce(session: HerdrSession, client: ClientOptions | false = {}) {
  if (!clients.has(session)) clients.set(session, client && attachClient(session, client));
  return clients.get(session);
}

/** What `locate` needs to know of the agent in a pane. */
export async function runOf(session: HerdrSession, { pane_id }: { pane_id: string }) {
  const { process_info: info } = await session.call('pane.process_info', { pane_id });
  const leader = present(
    info.foreground_processes.find(({ pid }) => pid === info.foreground_process_group_id),
    'foreground process',
  );
  return { pid: leader.pid, argv: leader.argv, cwd: leader.cwd, session: (await session.agent(pane_id)).agent_session };
}
