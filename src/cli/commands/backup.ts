import { resolve } from 'node:path';
import { escapeControls, plural } from '../../core/text.ts';
import { defineCommands } from '../command.ts';
import { showLines } from '../output.ts';

export const backupCommands = defineCommands({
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
      out.result(restored, () =>
        showLines(
          `Restored the backup of ${restored.created_at}, from ${restored.from}.`,
          restored.replaced && `What it replaced is in ${restored.replaced}.`,
          restored.edge_kept && "This home's Edge and its enrolment were left as they are.",
          restored.later_receipts &&
            `${plural(restored.later_receipts, 'later change')} will read as delivery_unknown, and will not run again.`,
          restored.later_receipts === null &&
            'Keys used since then could not be read: retry no request from before now.',
          'Next: Run `clankie start`, then look at `clankie task list` and `clankie clients`.',
        ),
      );
    },
  },
});
