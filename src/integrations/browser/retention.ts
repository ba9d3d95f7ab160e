import type { Store } from '../../core/store.ts';
import type { ChatDelivery } from './chat-delivery.ts';
import type { Chats } from './chats.ts';
import type { ChatMessages } from './messages.ts';

type Parts = { store: Store; chats: Chats; messages: ChatMessages; post: ChatDelivery };

/** A binding is the owner's choice, so it stays while its workspace does. Its next message counts the wakes that went. */
export function pruneChats(before: string, { store, chats, messages, post }: Parts): void {
  store.transaction(() => {
    for (const chat of chats.list()) {
      if (chat.closedAt && chat.closedAt < before) {
        chats.remove(chat);
        continue;
      }
      for (const message of messages.listOpen(chat.id)) if (message.createdAt < before) post.drop(message);
      const sql = 'DELETE FROM browser_wakes WHERE conversation = ? AND turn_id IS NULL AND at < ?';
      const count = Number(store.run(sql, chat.id, before).changes);
      if (count > 0) chats.update(chat.id, { dropped: chat.dropped + count });
    }
    messages.prune(before);
  });
}
