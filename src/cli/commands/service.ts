import type { ServiceStatus } from '../../client/types.ts';
import { startLink, stopLink } from '../../control/edge/link.ts';
import { deferToEndOfTurn, restartService, startService, stopService } from '../../control/lifecycle.ts';
import { findUnusedUpgrade } from '../../control/runtime/pointer.ts';
import { readStatus } from '../../control/status.ts';
import { build } from '../../core/build.ts';
import { ClankieError } from '../../core/errors.ts';
import { escapeControls, plural } from '../../core/text.ts';
import { defineCommands, type Invocation } from '../command.ts';
import { paint } from '../output.ts';

export const serviceCommands = defineCommands({
  start: {
    summary: 'Start the service, and return when it answers.',
    async run({ places, out }) {
      const { status, started } = await startService(places, out.note);
      if (!started) await startLink(places);
      printStatus({ places, out }, { ...status, started });
    },
  },
  stop: {
    summary: 'Stop the service. herdr and its agents go on.',
    async run({ places, out }) {
      if (await deferToEndOfTurn(places, false)) {
        return out.result({ running: true, deferred: true }, () => 'Clankie will stop when this turn ends.');
      }
      const stopped = await stopService(places, out.note);
      await stopLink(places);
      out.result({ running: false, stopped }, () => (stopped ? 'Clankie is stopped.' : 'Clankie was not running.'));
    },
  },
  'restart [captain]': {
    summary: 'Stop and start the service, which applies a new binding or port.',
    async run({ words: [what = 'captain'], places, out }) {
      if (what !== 'captain') throw new ClankieError('usage', `Only the captain can be restarted, not "${what}".`);
      if (await deferToEndOfTurn(places, true)) {
        return out.result({ running: true, deferred: true }, () => 'Clankie will restart when this turn ends.');
      }
      printStatus({ places, out }, await restartService(places, out.note));
    },
  },
  status: {
    summary: 'Say whether the service runs, what it is bound to, and why not.',
    run: async ({ places, out }) => printStatus({ places, out }, await readStatus(places)),
  },
});

type StatusReport = ServiceStatus & { started?: boolean };

function printStatus({ places, out }: Pick<Invocation, 'places' | 'out'>, status: StatusReport) {
  const upgrade = findUnusedUpgrade(places);
  out.result({ ...status, upgrade }, () => showStatus(status));
  if (upgrade) out.note(`${upgrade.message}\n${upgrade.hint}`);
}

function showStatus(status: ServiceStatus): string {
  const { reason, version, pid, supervisor, url, model, herdr, changed_settings, settings_error } = status;
  const { configured, active } = herdr;
  if (reason) {
    const retry = supervisor && !reason.code.startsWith('service_') ? `\n${supervisor} keeps trying to start it.` : '';
    const headline =
      reason.code === 'service_unresponsive' ? `Clankie is hung, as pid ${pid}.` : 'Clankie is not running.';
    return `${paint('red', headline)} ${escapeControls(reason.message)}\n${escapeControls(reason.hint)}${retry}`;
  }
  const session = active ? `session "${active.session}"` : '';
  const fleet = herdr.reason ? paint('red', escapeControls(herdr.reason.message)) : plural(herdr.agents ?? 0, 'agent');
  const runtime = active?.session === configured.session ? ` (${configured.runtime})` : '';
  const settingsNote =
    settings_error?.message ?? (changed_settings.length > 0 && `changed: ${changed_settings.join(', ')}`);
  return [
    `${paint('green', `Clankie ${version} is running`)}, pid ${pid}${supervisor ? `, under ${supervisor}` : ''}, at ${url}`,
    `  herdr     ${session && `${session}${runtime}: `}${fleet}`,
    `  model     ${model ?? 'none'}`,
    ...(status.generation === 'installed' ? [] : [`  runtime   generation ${status.generation}`]),
    ...(status.paused ? ['  paused    queued tasks and wakes wait for `clankie unpause`'] : []),
    ...(settingsNote ? [`  settings  ${paint('yellow', escapeControls(settingsNote))}`] : []),
    `Next: ${escapeControls(nextStep(status))}`,
  ].join('\n');
}

function nextStep({ settings_error, restart_needed, herdr, model, version }: ServiceStatus): string {
  if (settings_error) return settings_error.hint;
  if (restart_needed) return 'Run `clankie restart captain` to apply the settings.';
  if (version !== build.version) return `Run \`clankie restart\` to move to ${build.version}.`;
  if (herdr.reason) return herdr.reason.hint;
  if (!model) return 'Run `clankie model set PROVIDER/MODEL`.';
  return 'Run `clankie` for the console, or `clankie ask "who needs me?"`.';
}
