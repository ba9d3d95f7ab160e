import type { Places } from '../core/places.ts';
import type { ConsoleChat } from './chat.ts';
import type { ServiceConnection } from './connection.ts';
import type { InputPanel } from './input/panel.ts';

/** What a slash command or a step of the first run has to work with. */
export type ConsoleContext = {
  places: Places;
  connection: ServiceConnection;
  chat: ConsoleChat;
  dialogs: Pick<InputPanel, 'pick' | 'ask' | 'wait'>;
  /** By task, the commit of the last report or diff that was shown. It is the only one that this console lands. */
  shownCommits: Map<string, string | null>;
  leave(): void;
};
