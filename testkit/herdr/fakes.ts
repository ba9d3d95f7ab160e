import { chmodSync, copyFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../quote.ts';
import type { Sandbox } from '../sandbox.ts';
import { until } from '../until.ts';
import type { AgentRecord, HerdrStatus } from './records.ts';
import type { HerdrServer } from './server.ts';

const SOURCE = 'custom:test';
const LOBBY = 'lobby';
const STARTED_AT_ONCE = 30;
let count = 0;

export type FakeOptions = {
  name?: string;
  status?: HerdrStatus | 'screen';
  kind?: string;
  title?: string;
  cwd?: string;
  pane?: { pane_id: string };
};
export type Fake = AgentRecord & { submissions(): string[] };

/**
 * Starts `fake-agent.sh` in a new workspace, or in `pane`. Its status is whatever `setStatus` last said;
 * with `status: 'screen'`, herdr reads it off the screen instead, which takes 3 s longer to start.
 */
export async function addFake(
  session: HerdrServer,
  { name, status = 'idle', kind = 'pi', title = '', cwd, pane }: FakeOptions = {},
): Promise<Fake> {
  const log = join(session.sandbox.root, 'fakes', `${++count}.log`);
  const script = installFake(session.sandbox, kind);
  const { pane_id } = pane ?? (await session.addShell({ cwd, label: name }));
  // The title goes through printf's octal escapes, so that no byte of it acts as a key in the shell.
  const octal = [...Buffer.from(title)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  await session.run(pane_id, `${quote(script)} ${quote(log)}${title && ` "$(printf '${octal}')"`}`);

  const isDetected = async () => (await session.pane(pane_id)).agent === kind;
  await until(`a fake ${kind} in ${pane_id}`, async () => existsSync(log) && isDetected(), { intervalMs: 200 });
  if (name) await session.call('agent.rename', { target: pane_id, name });
  if (status === 'screen') await session.untilStatus(pane_id, 'idle');
  else await setStatus(session, pane_id, status);

  const submissions = () => readFileSync(log, 'utf8').split('\0').slice(0, -1);
  // Not enumerable, so that the pane still compares and prints as herdr's plain record.
  return Object.defineProperty(await session.agent(pane_id), 'submissions', { value: submissions }) as Fake;
}

/** Many fakes, in order. A few start at a time, or the polling of them all would swamp herdr's main loop. */
export async function addFakes(
  session: HerdrServer,
  total: number,
  optionsFor: (index: number) => FakeOptions = (index) => ({ name: `fake${index + 1}` }),
) {
  const fakes: Fake[] = [];
  const indexes = Array(total).keys();
  async function drain() {
    for (const index of indexes) fakes[index] = await addFake(session, optionsFor(index));
  }
  await Promise.all(Array.from({ length: STARTED_AT_ONCE }, drain));
  return fakes;
}

/** Returns the path of an executable that herdr takes for an agent of this kind. */
export function installFake(sandbox: Sandbox, kind: string) {
  const script = join(sandbox.root, 'fakes', kind);
  if (!existsSync(script)) {
    mkdirSync(join(sandbox.root, 'fakes'), { recursive: true });
    copyFileSync(join(import.meta.dirname, 'fake-agent.sh'), script);
    chmodSync(script, 0o755);
  }
  return script;
}

/** herdr derives `done` and `idle` from whether a finish was seen, so setting those two moves the focus. */
export async function setStatus(session: HerdrServer, pane_id: string, status: HerdrStatus): Promise<void> {
  const before = await session.pane(pane_id);
  const report = (state: HerdrStatus) =>
    session.call('pane.report_agent', { pane_id, source: SOURCE, agent: before.agent, state });

  if (status === 'done' && before.agent_status !== 'done') {
    await leaveTab(session, before.tab_id);
    // The first idle counts as start-up, not as a finish.
    if (before.agent_status === 'unknown') await report('idle');
    if (before.agent_status !== 'blocked') await report('working');
  }
  await report(status === 'done' ? 'idle' : status);
  if (status === 'idle' && (await session.pane(pane_id)).agent_status === 'done') await focusBriefly(session, pane_id);
  await session.untilStatus(pane_id, status);
}

/** Focus goes to a shell of its own, since any other may be about to become an agent. */
async function leaveTab(session: HerdrServer, tab_id: string) {
  if (!(await session.call('tab.get', { tab_id })).tab.focused) return;
  const { workspaces } = await session.call('workspace.list');
  const lobby = workspaces.find(({ label }) => label === LOBBY) ?? (await session.addShell({ label: LOBBY }));
  await session.call('workspace.focus', { workspace_id: lobby.workspace_id });
}

async function focusBriefly(session: HerdrServer, pane_id: string) {
  const { focused_pane_id } = await session.snapshot();
  await session.call('pane.focus', { pane_id });
  await session.call('pane.focus', { pane_id: focused_pane_id });
}
