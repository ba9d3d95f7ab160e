import { Client } from '../../client/client.ts';
import type { Places } from '../../core/places.ts';
import { type DoctorFinding, ok, warn } from './finding.ts';

export async function checkAlerts(places: Places): Promise<DoctorFinding> {
  const { channels, refused } = await new Client(places).call('alerts.status', {});
  if (refused.length === 0) return ok(channels.length > 0 ? `They go to ${channels.join(', ')}.` : 'None are set up.');
  return warn(
    refused.map(({ channel, problem }) => `${channel} refused the last alert: ${problem}`).join('\n'),
    'Set the webhook again, or turn alerts off and on in the page. Then run `clankie alerts test`.',
  );
}
