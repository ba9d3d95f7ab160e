import type { ChatView } from '../../src/client/types.ts';
import { plural } from '../../src/core/text.ts';
import { needsOwner } from '../chat-status.ts';
import { findSite } from '../sites/index.ts';

/** Links to the bound conversations. One whose tab is closed gets no message until it is opened. */
export function Others({ chats }: { chats: ChatView[] }) {
  if (chats.length === 0) return null;
  return (
    <section>
      <h2>Bound conversations</h2>
      <ul class="rows">
        {chats.map((chat) => {
          const [host = '', id] = chat.address.split('/');
          const site = findSite(host);
          return (
            <li key={chat.id}>
              <span>
                <a href={site && `https://${site.host}${site.folder}${id}`} target="_blank" rel="noreferrer">
                  {chat.label ?? chat.workspace} on {site?.name ?? host}
                </a>
                <small>{chat.workspace}</small>
              </span>
              {needsOwner(chat) ? (
                <span class="pill blocked">needs you</span>
              ) : (
                chat.owed > 0 && <span class="pill working">{plural(chat.owed, 'update')}</span>
              )}
            </li>
          );
        })}
      </ul>
    </section>
  );
}
