import * as z from 'zod';
import { raiseAlert } from '../../core/alerts.ts';
import { GRANTS } from '../../core/callers.ts';
import { siteOf } from '../../core/chats.ts';
import { jsonColumn } from '../../core/columns.ts';
import { ClankieError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import type { Journal } from '../../core/journal.ts';
import { limits } from '../../core/limits.ts';
import type { Store } from '../../core/store.ts';
import { oneLine } from '../../core/text.ts';
import { Topic } from '../../core/topic.ts';
import { type Workspace, workspaceSchema } from './workspaces.ts';

/** A web conversation that is bound to a workspace. A handoff keeps its id and changes its address. */
const chatSchema = z.object({
  id: z.string(),
  address: z.string(),
  /** As last seen, so that an event can be matched to the chat without asking herdr. */
  workspace: workspaceSchema,
  firstRoots: z.array(z.string()),
  closedAt: z.string().nullable(),
  automatic: z.boolean(),
  progress: z.boolean(),
  bridge: z.boolean(),
  grants: z.array(z.enum(GRANTS)),
  /** Automatic messages, and rounds of the bridge, since the owner last wrote. */
  inARow: z.int(),
  rounds: z.int(),
  /** Wakes that were discarded as too many or too old, and that no message has mentioned yet. */
  dropped: z.int(),
  boundAt: z.number(),
  wokenAt: z.number().nullable(),
  delivered: z.object({ id: z.string(), at: z.string() }).nullable(),
});
const chatColumn = jsonColumn(chatSchema);

export type BoundChat = z.infer<typeof chatSchema>;

export type Chats = ReturnType<typeof createChats>;

export function createChats(store: Store, journal: Journal) {
  const changed = new Topic();

  function list(): BoundChat[] {
    return select('ORDER BY rowid');
  }

  function find(name: string): BoundChat | undefined {
    return select('WHERE id = ?1 OR address = ?1', name)[0];
  }

  function get(name: string): BoundChat {
    const chat = find(name);
    if (chat) return chat;
    const hint = 'Run `clankie extension list`.';
    throw new ClankieError('not_found', `"${oneLine(name, 100)}" is not a bound conversation.`, { hint });
  }

  /** Call `add`, `update`, `remove` and `alert` inside a transaction. */
  function add(address: string, workspace: Workspace): BoundChat {
    if (find(address))
      throw new ClankieError('invalid_input', 'This conversation is bound already.', { hint: 'Unbind it first.' });
    if (list().length >= limits.boundChats) {
      const hint = 'Run `clankie extension list`, and unbind one.';
      throw new ClankieError('limit_exceeded', `${limits.boundChats} conversations are bound already.`, { hint });
    }
    const id = newId('chat', 4);
    const off = { closedAt: null, automatic: false, progress: false, bridge: false, grants: [] };
    const fresh = { inARow: 0, rounds: 0, dropped: 0, boundAt: Date.now(), wokenAt: null, delivered: null };
    const chat: BoundChat = { id, address, workspace, firstRoots: workspace.roots, ...off, ...fresh };
    store.run('INSERT INTO browser_chats VALUES (?, ?, ?)', id, address, JSON.stringify(chat));
    journal.append('chat.bound', { chat_id: id, workspace: workspace.ref });
    publishChange();
    return chat;
  }

  function update(id: string, changes: Partial<BoundChat>): BoundChat {
    const chat = { ...get(id), ...changes };
    const sql = 'UPDATE browser_chats SET address = ?, data = ? WHERE id = ?';
    store.run(sql, chat.address, JSON.stringify(chat), chat.id);
    publishChange();
    return chat;
  }

  function remove({ id }: BoundChat): void {
    store.run('DELETE FROM browser_chats WHERE id = ?', id);
    journal.append('chat.unbound', { chat_id: id });
    publishChange();
  }

  function alert({ address, workspace }: BoundChat, text: string): void {
    const whose = `The conversation for ${workspace.label ?? workspace.ref} on ${siteOf(address)}`;
    raiseAlert(journal, { about: 'browser', text: `${whose} ${text}` });
  }

  function publishChange(): void {
    store.afterCommit(() => changed.publish());
  }

  function select(clause: string, ...values: string[]): BoundChat[] {
    return store.column(chatColumn, `SELECT data FROM browser_chats ${clause}`, ...values);
  }

  return { changed, list, find, get, add, update, remove, alert, publishChange };
}
