import type { SavedSettings } from '../../control/setup.ts';
import type { ConsoleContext } from '../context.ts';
import { doneNote, infoNote, warningNote } from '../view/notes.ts';

/** A service that runs takes up a saved setting or login by itself. One that was refused its start is tried again. */
export const applySettings = (desk: ConsoleContext): Promise<void> =>
  desk.connection.state === 'up' ? desk.connection.refresh() : applyByRestart(desk);

/** For the binding. It leaves a service that the owner has stopped. */
export async function applyByRestart(desk: ConsoleContext): Promise<void> {
  const { state, reason } = desk.connection;
  if (state === 'down' && reason?.code === 'service_not_running') {
    desk.chat.note(infoNote('Clankie is stopped. /restart starts it with this.'));
  } else await restart(desk);
}

/** Asks first if a turn would be cut short. Throws if start-up is refused. */
export async function restart({ connection, chat, dialogs }: ConsoleContext): Promise<void> {
  const listed = await connection.client.call('conversation.list', {}, { waitMs: 3000 }).catch(() => undefined);
  const busy = listed?.conversations.filter(({ busy }) => busy).map(({ name }) => name) ?? [];
  const choices = [
    { value: false, label: 'Not now', detail: '/restart does it later' },
    { value: true, label: 'Restart now', detail: 'cuts the turn short' },
  ];
  if (busy.length > 0 && !(await dialogs.pick({ title: `A turn is running in ${busy.join(', ')}.`, choices }))) return;
  await connection.restart();
  chat.note(doneNote(listed ? 'Clankie has restarted.' : 'Clankie has started.'));
}

export function reportSaved({ chat }: Pick<ConsoleContext, 'chat'>, what: string, { warnings }: SavedSettings): void {
  chat.note(doneNote(what));
  for (const warning of warnings) chat.note(warningNote(warning));
}
