import type { Places } from '../core/places.ts';
import type { Chat } from './chat.ts';
import type { Connection } from './connection.ts';
import type { Dock } from './input/dock.ts';

/** What a slash command or a step of the first run has to work with. */
export type Desk = {
  places: Places;
  connection: Connection;
  chat: Chat;
  dialogs: Pick<Dock, 'pick' | 'ask' | 'wait'>;
  /** By task, the commit of the last report or diff that was shown. It is the only one that this console lands. */
  shownCommits: Map<string, string | null>;
  leave(): void;
};
