import { join } from 'node:path';
import type { Places } from '../../core/places.ts';
import { pollUntil } from '../../core/waiting.ts';
import { describeUnit, fillTemplate, type Supervisor, serviceManager, type UnitRole, unitEnvironment } from './unit.ts';

export function launchd(places: Places, role: UnitRole): Supervisor {
  const unit = describeUnit(places, role);
  const label = `local.${unit.name}`;
  const file = join(places.home, 'Library/LaunchAgents', `${label}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  const job = `${domain}/${label}`;
  const launchctl = serviceManager('launchctl');
  const isLoaded = () => launchctl.succeeds('print', job);
  return {
    kind: 'launchd',
    file,
    render() {
      const words = unit.command().map((word) => `    <string>${toXml(word)}</string>`);
      const environment = Object.entries(unitEnvironment('launchd', places))
        .map(([name, value]) => `    <key>${name}</key>\n    <string>${toXml(value)}</string>`)
        .join('\n');
      const errorLog = toXml(unit.errorLog);
      return fillTemplate('launchd/clankie.plist', { label, errorLog, command: words.join('\n'), environment });
    },
    readCommand: (text) =>
      [...(/<array>(.*?)<\/array>/s.exec(text)?.[1] ?? '').matchAll(/<string>(.*?)<\/string>/gs)].map(([, word = '']) =>
        word.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code))),
      ),
    isAvailable: () => launchctl.succeeds('print', domain),
    enable: () => launchctl.run('enable', job),
    // launchd forgets a job whose file is gone.
    disable: async () => {},
    start: async () =>
      (await isLoaded()) ? launchctl.run('kickstart', job) : launchctl.run('bootstrap', domain, file),
    // Unloading is the only stop that also ends the retries of a refused start-up.
    async stop() {
      if (!(await isLoaded())) return;
      await launchctl.run('bootout', job);
      await pollUntil(async () => !(await isLoaded()), { timeoutMs: 25_000, everyMs: 100 });
    },
  };
}

const toXml = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
