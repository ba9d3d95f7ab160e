import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { DIALOG_SETTLE_MS } from '../../agents/kind.ts';
import { addedArgsFor, addedArgsMinVersion, argsFor, findTrustChoice, variablesFor } from '../../agents/launching.ts';
import { isBareShell } from '../../census/process.ts';
import type { AgentRun } from '../../census/run.ts';
import { AgentRuns } from '../../census/runs.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { newId } from '../../core/ids.ts';
import type { Places } from '../../core/places.ts';
import { oneLine } from '../../core/text.ts';
import { pollUntil, sleep } from '../../core/waiting.ts';
import { Git } from '../../git/git.ts';
import { planBinding } from '../../herdr/binding.ts';
import { HerdrCli, herdrMissingError } from '../../herdr/cli.ts';
import { Herdr, type Pane } from '../../herdr/client.ts';
import { childEnvironment } from '../../hosts/environment.ts';
import { localHost } from '../../hosts/local.ts';
import { localLoginShell } from '../../hosts/login-shell.ts';
import { localRunner } from '../../hosts/runner.ts';
import { probeBox } from '../../panes/box-probe.ts';
import { Keyboard } from '../../panes/keyboard.ts';
import { prepareShell } from '../../panes/new-shell.ts';
import { diffSettings } from '../../settings/read.ts';
import { defaults, type Settings } from '../../settings/schema.ts';
import type { Warn } from '../lifecycle.ts';
import { readStatus } from '../status.ts';
import { type DoctorCheck, type DoctorFinding, fail, failWith, ok, warn } from './finding.ts';

const POLL_MS = 250;
const EXITED_MS = 5000;
const PASTE_SECONDS = 10;
// Long enough for every agent to collapse it, as it does a brief. It is never submitted.
const SAMPLE_LINES = Array.from({ length: 30 }, (_, at) => `Line ${at + 1} of a sample that clankie doctor pastes.`);
const SAMPLE = SAMPLE_LINES.join('\n');

type AgentTrial = { herdr: Herdr; session: string; settings: Settings; folder: string; signal: AbortSignal };

/** `doctor --agents`: tries each agent in `checks`. Uses the bound session, whose terminal affects how agents draw. */
export async function tryAgents(places: Places, checks: DoctorCheck[], note: Warn) {
  const results: DoctorCheck[] = [];
  const record = (kind: string | undefined, finding: DoctorFinding) =>
    results.push({ name: 'screen', kind, ...finding });
  // On Ctrl+C the scratch pane is still closed.
  const stopping = new AbortController();
  process.once('SIGINT', () => stopping.abort());
  try {
    const { saved: settings, error } = diffSettings(places.settings, defaults);
    if (error) throw error;
    const cli = HerdrCli.find(settings, places);
    if (!cli) throw herdrMissingError(settings);
    const { session, socket } = (await readStatus(places)).herdr.active ?? (await planBinding(cli, settings));
    if (!socket)
      return [{ name: 'screen', ...fail(`The herdr session "${session}" is not running.`, 'Run `clankie start`.') }];
    const { signal } = stopping;
    const trial = { herdr: new Herdr(socket), session, settings, folder: await makeTrialFolder(places), signal };
    for (const { name, kind, version = null } of checks) {
      if (name !== 'agent' || !kind || signal.aborted) continue;
      note(`Starting ${kind} in a scratch pane.`);
      record(kind, await tryAgent(kind, version, trial).catch(failWith));
    }
  } catch (thrown) {
    record(undefined, failWith(thrown));
  }
  return results;
}

/** An empty repository, so that an agent which trusts it trusts no repository of the owner's around it. */
async function makeTrialFolder({ state, bin }: Places): Promise<string> {
  const folder = join(state, 'doctor');
  makePrivateDirectory(folder);
  const env = childEnvironment(process.env);
  await new Git(localRunner(env, bin, localLoginShell(env)), folder).try(['init', '-q']);
  return realpathSync(folder);
}

/** Starts an agent as a task would, sees whether its box and a paste can be read, and closes its pane. It submits nothing. */
async function tryAgent(kind: string, version: string | null, trial: AgentTrial): Promise<DoctorFinding> {
  const { herdr, session, folder } = trial;
  const pane = await herdr.openWorkspace(folder, `clankie doctor: ${kind}`);
  const runs = new AgentRuns({ address: { session }, herdr, host: localHost });
  try {
    const giveUpAt = Date.now() + trial.settings['tasks.startSeconds'] * 1000;
    const problem = await start(kind, version, pane, giveUpAt, trial);
    return problem ? await failWithScreen(herdr, pane, problem) : await watch(kind, pane, runs, giveUpAt, trial);
  } finally {
    runs.close();
    await herdr.closePane(pane.paneId);
  }
}

async function start(kind: string, version: string | null, { paneId }: Pane, giveUpAt: number, trial: AgentTrial) {
  const { herdr, folder, settings, signal } = trial;
  const problem = await prepareShell(herdr, paneId, { folder, variables: variablesFor(kind) }, { giveUpAt, signal });
  if (problem) return problem;
  const own = settings['tasks.agentArgs'][kind] ?? [];
  const isNewEnough = Number.parseInt(version ?? '0', 10) >= (addedArgsMinVersion(kind) ?? 0);
  const args = argsFor(kind, [...(isNewEnough ? addedArgsFor(kind, own, undefined) : []), ...own], null);
  const name = newId('doctor', 3);
  const hasStarted = () =>
    herdr.startAgent(paneId, { name, kind, args }).then(
      () => true,
      (error) => (error.details?.herdr_code === 'agent_pane_busy' ? false : Promise.reject(error)),
    );
  return (await pollUntil(hasStarted, { timeoutMs: giveUpAt - Date.now() })) ? undefined : 'Its shell stays busy.';
}

async function watch(kind: string, pane: Pane, runs: AgentRuns, giveUpAt: number, { herdr, signal }: AgentTrial) {
  const keyboard = new Keyboard(herdr);
  let runningAt = Date.now();
  for (; Date.now() < giveUpAt; await sleep(POLL_MS)) {
    signal.throwIfAborted();
    if (!(await herdr.foreground(pane.paneId)).processes.every(isBareShell)) runningAt = Date.now();
    if (Date.now() - runningAt > EXITED_MS) return failWithScreen(herdr, pane, `${kind} exited before it was ready.`);
    const agent = await herdr.findAgent(pane.paneId);
    runs.sync(agent ? [agent] : []);
    const run = runs.inTerminal(pane.terminalId);
    await run?.inspect();
    const finding = run?.process && (await checkScreen(kind, run, run.process.pid, keyboard, herdr));
    if (finding) return finding;
  }
  return failWithScreen(herdr, pane, `${kind} was not ready in time.`);
}

/** Returns undefined while the agent is still starting. */
async function checkScreen(kind: string, run: AgentRun, pid: number, keyboard: Keyboard, herdr: Herdr) {
  const byHand = `Start ${kind} yourself and answer that, then run this again.`;
  const dialog = run.screen?.dialog;
  if (dialog) {
    if (run.unchangedMs < DIALOG_SETTLE_MS) return undefined;
    const message = `${kind} starts with a dialog, which a task would put to you: ${oneLine(dialog.question, 200)}`;
    if (!findTrustChoice(kind, dialog)) return warn(message, byHand);
    await keyboard.type(run, pid, ({ screen }) => {
      const trust = screen?.dialog && findTrustChoice(kind, screen.dialog);
      return trust ? { keys: trust.keys } : undefined;
    });
    return sleep(DIALOG_SETTLE_MS).then(() => undefined);
  }
  if (run.isLaunching || run.ownStatus === 'busy') return undefined;

  const tasksWork = 'Tasks work, but `tell` will ask you before it types. Try its default look, or a tested version.';
  if (run.screen?.box === 'empty') {
    const typed = await keyboard.type(run, pid, ({ screen }) =>
      screen?.box === 'empty' ? { paste: SAMPLE } : undefined,
    );
    if (typed.result !== 'typed') return undefined;
    const isRead = () => run.inspect().then(() => run.screen && run.kind?.holdsExactly(run.screen, SAMPLE));
    return (await pollUntil(isRead, { timeoutMs: PASTE_SECONDS * 1000, everyMs: POLL_MS }))
      ? ok(`Clankie reads ${kind}'s box, and what is pasted into it.`)
      : warn(`Clankie reads ${kind}'s box, but not a long paste in it.`, tasksWork);
  }
  const probe = await probeBox(keyboard, herdr, run);
  if (probe?.found === 'box')
    return warn(`Clankie does not recognise ${kind}'s screen, but finds a box on it.`, tasksWork);
  if (!probe || probe.found === 'nothing') return undefined;
  return failWithScreen(herdr, run.pane, `Clankie finds no empty box on ${kind}'s screen.`);
}

async function failWithScreen(herdr: Herdr, { paneId }: Pane, problem: string): Promise<DoctorFinding> {
  const rows = (await herdr.readScreen(paneId)).text.split('\n').filter((row) => row.trim());
  const screen = rows.slice(-10).map((row) => `  ${row.trimEnd()}`);
  const message = [`${problem} Its screen:`, ...screen].join('\n');
  return fail(message, 'Start it yourself in a herdr pane, and fix what it shows.');
}
