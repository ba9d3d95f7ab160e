import { escapeControls, plural } from '../../core/text.ts';
import { defineCommands } from '../command.ts';
import { table } from '../output.ts';
import { openSecrets, readSecrets } from '../questions.ts';

export const alertCommands = defineCommands({
  alerts: {
    summary: 'Say where alerts go, how many wait, and why any was refused.',
    async run({ client, out }) {
      const status = await client.call('alerts.status', {});
      const { channels, waiting, held, refused } = status;
      const refusals = refused.map(
        ({ channel, at, problem }) => `\n${channel} refused an alert at ${at}: ${escapeControls(problem)}`,
      );
      const nowhere = 'Alerts have nowhere to go. Run `clankie alerts webhook`, or turn them on in a paired page.';
      const queue = `${plural(waiting, 'alert')} waiting.${held ? ' A page is in front, which holds them back.' : ''}`;
      const summary = `Alerts go to: ${channels.join(', ')}.\n${queue}${refusals.join('')}`;
      out.result(status, () => (channels.length === 0 ? nowhere : summary));
    },
  },
  'alerts webhook [--token] [--off]': {
    summary:
      'Send alerts to a webhook, such as an ntfy topic. Its address, and with --token its token, are asked for or piped in.',
    async run({ flag, places, out }) {
      const secrets = openSecrets(places);
      if (flag('off')) {
        secrets.remove('webhook');
        return out.result({ configured: false }, () => 'The webhook is off.');
      }
      const [url, token] = await readSecrets("The webhook's address", ...(flag('token') ? ['Its token'] : []));
      secrets.write('webhook', { url, token });
      out.result({ configured: true }, () => 'Saved. Try it with `clankie alerts test`.');
    },
  },
  'alerts test': {
    summary: 'Send an alert to every channel now.',
    async run({ client, out }) {
      const sent = await client.call('alerts.test', {});
      const rows = sent.results.map(({ channel, problem }) => [
        channel,
        problem ? `failed: ${escapeControls(problem)}` : 'sent',
      ]);
      out.result(sent, () => table(rows));
      return sent.results.some(({ problem }) => problem) ? 1 : 0;
    },
  },
});
