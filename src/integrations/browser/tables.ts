import { Wakes } from '../../captain/wakes/wakes.ts';
import { Watches } from '../../captain/wakes/watches.ts';
import type { Uses } from '../shared/context.ts';
import { createChats } from './chats.ts';
import { createChatMessages } from './messages.ts';

export type ChatTables = ReturnType<typeof openChatTables>;

export function openChatTables({ store, journal, fleet }: Uses<'store' | 'journal' | 'fleet'>) {
  const chats = createChats(store, journal);
  const wakes = new Wakes(store, 'browser_wakes');
  const watches = new Watches(store, wakes, fleet, 'browser_watches');
  return { chats, messages: createChatMessages(store, chats), wakes, watches };
}
