import type { Client } from '../client/client.ts';
import type { Places } from '../core/places.ts';
import type { ConsoleChat } from './chat.ts';
import type { ServiceConnection } from './connection.ts';
import type { InputPanel } from './input/panel.ts';

/** What slash commands and the steps of the first run use. */
export type ConsoleContext = {
  places: Places;
  client: Client;
  connection: ServiceConnection;
  chat: ConsoleChat;
  dialogs: Pick<InputPanel, 'pick' | 'ask' | 'wait'>;
  /** By task id, the commit of the last report or diff shown. The console lands no other commit. */
  shownCommits: Map<string, string | null>;
  leave(): void;
};
