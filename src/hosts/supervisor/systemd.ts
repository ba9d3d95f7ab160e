import { join } from 'node:path';
import type { Places } from '../../core/places.ts';
import { describeUnit, fillTemplate, type Supervisor, serviceManager, type UnitRole, unitEnvironment } from './unit.ts';

export function systemd(places: Places, role: UnitRole): Supervisor {
  const unit = describeUnit(places, role);
  const name = `${unit.name}.service`;
  const file = join(places.configHome, 'systemd/user', name);
  const systemctl = serviceManager('systemctl', '--user');
  return {
    kind: 'systemd',
    file,
    render() {
      // systemd expands variables in the arguments, but not in the program's own path.
      const words = unit.command().map((word, at) => (at === 0 ? word : word.replaceAll('$', '$$$$')));
      const command = words.map(quoteWord).join(' ');
      const environment = Object.entries(unitEnvironment('systemd', places))
        .map(([variable, value]) => `Environment=${quoteWord(`${variable}=${value}`)}`)
        .join('\n');
      return fillTemplate('systemd/clankie.service', { description: unit.description, command, environment });
    },
    readCommand: (text) =>
      (/^ExecStart=(.*)$/m.exec(text)?.[1]?.match(/"(\\.|[^"\\])*"/g) ?? []).map((word) =>
        JSON.parse(word).replace(/([%$])\1/g, '$1'),
      ),
    isAvailable: () => systemctl.succeeds('show-environment'),
    async enable() {
      await systemctl.run('daemon-reload');
      // By path, because the manager may not share this shell's XDG_CONFIG_HOME.
      await systemctl.run('enable', file);
    },
    disable: () => systemctl.run('disable', name),
    start: () => systemctl.run('start', name),
    stop: () => systemctl.run('stop', name),
  };
}

/** Wraps a command so that it runs in a scope of its own: stopping a unit kills all that is left in its cgroup. */
export function inOwnScope(description: string, command: string[]): string[] {
  // By default, one process that runs out of memory ends the whole scope, with every agent in it. Delegation turns
  // that off in any version, whereas a systemd before 253 refuses OOMPolicy for a scope.
  const options = ['--user', '--scope', '--collect', '--quiet', '--property=Delegate=yes'];
  return ['systemd-run', ...options, `--description=${description}`, '--', ...command];
}

const quoteWord = (word: string) => JSON.stringify(word).replaceAll('%', '%%');
