import type { SavedSettings } from '../../control/setup.ts';
import type { ConsoleContext } from '../context.ts';

/** A running service picks up saved settings and logins itself. One that failed to start is restarted. */
export const applySettings = (context: ConsoleContext): Promise<void> =>
  context.connection.state === 'up' ? context.connection.refresh() : applyByRestart(context);

/** A new binding needs a restart. A service that the owner stopped stays stopped. */
export async function applyByRestart(context: ConsoleContext): Promise<void> {
  const { state, reason } = context.connection;
  if (state === 'down' && reason?.code === 'service_not_running') {
    context.chat.info('Clankie is stopped. /restart starts it with this.');
  } else await restart(context);
}

/** Asks first if a turn would be cut short. Throws if start-up is refused. */
export async function restart({ client, connection, chat, dialogs }: ConsoleContext): Promise<void> {
  const listed = await client.call('conversation.list', {}, { waitMs: 3000 }).catch(() => undefined);
  const busy = listed?.conversations.filter(({ busy }) => busy).map(({ name }) => name) ?? [];
  const choices = [
    { value: false, label: 'Not now', detail: '/restart does it later' },
    { value: true, label: 'Restart now', detail: 'cuts the turn short' },
  ];
  if (busy.length > 0 && !(await dialogs.pick({ title: `A turn is running in ${busy.join(', ')}.`, choices }))) return;
  await connection.restart();
  chat.done(listed ? 'Clankie has restarted.' : 'Clankie has started.');
}

export function reportSaved({ chat }: Pick<ConsoleContext, 'chat'>, what: string, { warnings }: SavedSettings): void {
  chat.done(what);
  for (const warning of warnings) chat.warn(warning);
}
