import { resolve } from 'node:path';
import { diagnose } from '../../control/doctor/index.ts';
import { readLog } from '../../control/logs.ts';
import { installUnit, uninstallUnit } from '../../control/supervision.ts';
import { ClankieError } from '../../core/errors.ts';
import { escapeControls, oneLine, plural } from '../../core/text.ts';
import { supervisorFor } from '../../hosts/supervisor/index.ts';
import { defineCommands } from '../command.ts';
import { paint, showFields, showLines } from '../output.ts';

const MARKS = { ok: ['green', 'ok  '], warn: ['yellow', 'warn'], fail: ['red', 'FAIL'] } as const;
const LEVELS: Record<string, string> = { 30: 'info', 40: 'warn', 50: 'error' };

export const maintenanceCommands = defineCommands({
  'doctor [--agents]': {
    summary:
      'Check everything that Clankie needs, and name each fix. --agents also tries each agent in a scratch pane.',
    async run({ flag, places, out }) {
      const checks = await diagnose(places);
      if (flag('agents')) {
        const { tryAgents } = await import('../../control/doctor/agent-trial.ts');
        checks.push(...(await tryAgents(places, checks, out.note)));
      }
      const ok = checks.every(({ level }) => level !== 'fail');
      const lines = checks.map(({ name, level, message, fix }) => {
        const detail = showLines(message, fix).replaceAll('\n', `\n${' '.repeat(19)}`);
        return `${paint(MARKS[level][0], MARKS[level][1])} ${name.padEnd(13)} ${detail}`;
      });
      out.result({ ok, checks }, () => lines.join('\n'));
      return ok ? 0 : 1;
    },
  },
  'logs [-f|--follow] [-n|--lines N]': {
    summary: "Print the end of the service's log.",
    async run({ flag, number, places, out }) {
      for await (const entry of readLog(places, number('lines') ?? 100, flag('follow'))) {
        const { time = '', level, msg, pid: _, ...fields } = entry;
        const line = `${LEVELS[String(level)] ?? 'info'} ${oneLine(String(msg))} ${showFields(fields)}`;
        out.result(entry, () => `${paint('dim', oneLine(String(time)))} ${line}`.trim());
      }
    },
  },
  'service install': {
    summary: 'Put the service under systemd or launchd, and start it.',
    async run({ places, out }) {
      const result = await installUnit(places, out.note);
      const { file, supervisor, reason } = result;
      const retrying = reason && `${supervisor} will keep trying to start it. ${reason.message}\n${reason.hint}`;
      out.result(result, () => showLines(`Installed ${file}.`, retrying ?? 'Clankie is running.'));
    },
  },
  'service uninstall': {
    summary: 'Stop the service and remove its unit.',
    async run({ places, out }) {
      const result = await uninstallUnit(places, out.note);
      out.result(result, () => (result.removed ? escapeControls(`Removed ${result.file}.`) : 'No unit is installed.'));
    },
  },
  'service print [--for systemd|launchd]': {
    summary: 'Print the unit that `service install` would write.',
    async run({ option, places, out }) {
      const kind = option('for');
      if (kind !== undefined && kind !== 'systemd' && kind !== 'launchd') {
        throw new ClankieError('usage', '--for takes systemd or launchd.');
      }
      const supervisor = supervisorFor(places, kind);
      const text = supervisor.render();
      out.result({ supervisor: supervisor.kind, file: supervisor.file, text }, () => text.trimEnd());
    },
  },
  'backup [DIR]': {
    summary: 'Copy the settings, the store, the conversations, the secrets and a hosted Edge into a new folder in DIR.',
    async run({ words: [folder], places, out }) {
      const { makeBackup } = await import('../../control/backup/backup.ts');
      const backup = await makeBackup(places, folder ? resolve(folder) : places.backups);
      const size = `${plural(backup.files, 'file')}, ${(backup.bytes / 1e6).toFixed(1)} MB`;
      out.result(backup, () => escapeControls(`Backed up to ${backup.path} (${size}). It holds your secrets.`));
    },
  },
  'restore [DIR]': {
    summary: 'Put a backup in place, by default the newest, and keep what it replaces. No open work is repeated.',
    async run({ words: [folder], places, out }) {
      const { restoreBackup } = await import('../../control/backup/restore.ts');
      const restored = await restoreBackup(places, folder ? resolve(folder) : places.backups);
      const { created_at, from, replaced, edge_kept, later_receipts: later } = restored;
      const text = showLines(
        `Restored the backup of ${created_at}, from ${from}.`,
        replaced && `What it replaced is in ${replaced}.`,
        edge_kept && "This home's Edge and its enrolment were left as they are.",
        later && `${plural(later, 'later change')} will read as delivery_unknown, and will not run again.`,
        later === null && 'Keys used since then could not be read: retry no request from before now.',
        'Next: Run `clankie start`, then look at `clankie task list` and `clankie clients`.',
      );
      out.result(restored, () => text);
    },
  },
});
