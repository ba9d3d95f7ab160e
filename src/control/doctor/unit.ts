import { existsSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import type { ServiceStatus } from '../../client/types.ts';
import { launcher } from '../../core/build.ts';
import type { Places } from '../../core/places.ts';
import { installedSupervisor } from '../../hosts/supervisor/index.ts';
import { type DoctorFinding, fail, ok, warn } from './finding.ts';

export async function checkUnit(places: Places, status: ServiceStatus): Promise<DoctorFinding> {
  const install = 'Run `clankie service install`.';
  const supervisor = installedSupervisor(places);
  if (!supervisor)
    return warn('Clankie is not installed as a system service, so a crash or a reboot stops it.', install);
  const { file, kind } = supervisor;
  const command = supervisor.readCommand(readFileSync(file, 'utf8'));
  const gone = command.length < 2 ? 'nothing' : command.slice(0, 2).find((path) => !existsSync(path));
  if (gone) return fail(`${file} starts ${gone === 'nothing' ? gone : `${gone}, which is gone`}.`, install);
  const started = command.at(-2);
  if (started !== launcher) {
    const what = started && existsSync(started) ? `another copy of Clankie, ${started}` : `${started}, which is gone`;
    return warn(`${file} starts ${what}.`, install);
  }
  if (command[0] !== '/bin/sh')
    return warn(`${file} starts ${command[0]}, and will stop working if an upgrade of Node removes that.`, install);
  if (!(await supervisor.isAvailable()))
    return warn(`${kind} cannot be reached from here.`, 'Run this from a normal login.');
  if (status.running && !status.supervisor) return warn(`The service runs outside ${kind}.`, 'Run `clankie restart`.');
  if (kind === 'systemd' && !existsSync(`/var/lib/systemd/linger/${userInfo().username}`)) {
    return warn('systemd stops your services, and a managed herdr, when you log out.', 'Run `loginctl enable-linger`.');
  }
  return ok(`${file}.`);
}
