import { join } from 'node:path';
import type { Places } from '../../core/places.ts';
import { pollUntil } from '../../core/waiting.ts';
import {
  describeUnit,
  fillTemplate,
  runManager,
  runManagerOrThrow,
  type Supervisor,
  type UnitRole,
  unitEnvironment,
} from './unit.ts';

export function launchd(places: Places, role: UnitRole): Supervisor {
  const unit = describeUnit(places, role);
  const label = `local.${unit.name}`;
  const file = join(places.home, 'Library/LaunchAgents', `${label}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  const job = `${domain}/${label}`;
  const launchctl = (...args: string[]) => runManagerOrThrow('launchctl', args);
  const isLoaded = async () => (await runManager('launchctl', ['print', job])).ok;
  return {
    kind: 'launchd',
    file,
    render: () =>
      fillTemplate('launchd/clankie.plist', {
        label,
        errorLog: toXml(unit.errorLog),
        command: unit
          .command()
          .map((word) => `    <string>${toXml(word)}</string>`)
          .join('\n'),
        environment: Object.entries(unitEnvironment('launchd', places))
          .map(([name, value]) => `    <key>${name}</key>\n    <string>${toXml(value)}</string>`)
          .join('\n'),
      }),
    readCommand: (text) =>
      [...(/<array>(.*?)<\/array>/s.exec(text)?.[1] ?? '').matchAll(/<string>(.*?)<\/string>/gs)].map(([, word = '']) =>
        word.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code))),
      ),
    isAvailable: async () => (await runManager('launchctl', ['print', domain])).ok,
    enable: () => launchctl('enable', job),
    // launchd forgets a job whose file is gone.
    disable: async () => {},
    start: async () => ((await isLoaded()) ? launchctl('kickstart', job) : launchctl('bootstrap', domain, file)),
    // Unloading is the only stop that also ends the retries of a refused start-up.
    async stop() {
      if (!(await isLoaded())) return;
      await launchctl('bootout', job);
      await pollUntil(async () => !(await isLoaded()), { timeoutMs: 25_000, everyMs: 100 });
    },
  };
}

const toXml = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
