import type { Places } from '../../core/places.ts';
import { planBinding } from '../../herdr/binding.ts';
import { HerdrCli, herdrMissingError } from '../../herdr/cli.ts';
import { Herdr } from '../../herdr/client.ts';
import { diffSettings } from '../../settings/read.ts';
import { defaults } from '../../settings/schema.ts';
import type { Warn } from '../lifecycle.ts';
import { readStatus } from '../status.ts';
import { makeTrialFolder, tryAgent } from './agent-trial.ts';
import { type DoctorCheck, type DoctorFinding, fail, failWith } from './finding.ts';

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
