import * as z from 'zod';
import { GRANTS } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import type { Journal } from '../../core/journal.ts';
import { limits } from '../../core/limits.ts';
import { change, noInput, query } from '../../core/operations.ts';
import { oneLine } from '../../core/text.ts';
import type { ChatDelivery } from './chat-delivery.ts';
import type { ChatViews } from './chat-views.ts';
import type { ChatWatcher } from './chat-watcher.ts';
import type { BoundChat, Chats } from './chats.ts';
import { type ChatMessages, newMessage } from './messages.ts';
import { addressSchema, chatViewSchema, idSchema, workspaceSchema } from './shapes.ts';
import type { WorkspaceTracker } from './workspace-tracker.ts';
import { machineOf } from './workspaces.ts';

const toggle = z.boolean().optional();
const chatInput = z.strictObject({ chat: z.string().max(300).describe('Its id or its address') });

type Parts = {
  journal: Journal;
  chats: Chats;
  messages: ChatMessages;
  board: ChatViews;
  post: ChatDelivery;
  causes: ChatWatcher;
  surveyor: WorkspaceTracker;
  writePacket(chat: BoundChat, id: string, note: string): string;
};

/** What the owner does, in the popup or the CLI. The dispatcher keeps `browser.*` from all other callers. */
export function chatOperations({ journal, chats, messages, board, post, causes, surveyor, writePacket }: Parts) {
  const replying = {
    grant: 'read' as const,
    output: chatViewSchema,
    respond: (id: string) => board.view(chats.require(id)),
  };
  /** The model is told afresh what it may call. What has not been typed yet is out of date. */
  function prime({ id, bridge }: BoundChat): void {
    for (const message of messages.listOpen(id)) {
      const isUntyped = message.state === 'queued' || message.state === 'running';
      if (isUntyped && (message.kind === 'primer' || (message.kind === 'result' && !bridge))) post.drop(message);
    }
    if (bridge) messages.save({ ...newMessage(id, 'primer'), state: 'running' });
  }

  return {
    'browser.chats': query({
      summary: 'The web conversations that are bound to a workspace.',
      grant: 'read',
      input: noInput,
      output: z.object({ chats: z.array(chatViewSchema) }),
      run: () => ({ chats: chats.list().map((chat) => board.view(chat)) }),
    }),

    'browser.workspaces': query({
      summary: 'The workspaces that a web conversation can be bound to, on every machine that answers.',
      grant: 'read',
      input: noInput,
      output: z.object({ workspaces: z.array(workspaceSchema) }),
      async run() {
        const seen = await surveyor.refreshAll();
        return { workspaces: seen.map(({ ref, label, roots }) => ({ ref, label, machine: machineOf(ref), roots })) };
      },
    }),

    'browser.bind': change({
      ...replying,
      summary: 'Bind a web conversation to a workspace. Nothing is sent until that is turned on.',
      input: z.strictObject({ address: addressSchema, workspace: z.string().max(300).describe('Its ref') }),
      async plan({ address, workspace: ref }) {
        const workspace = (await surveyor.refresh(machineOf(ref))).find((each) => each.ref === ref);
        if (!workspace) throw new ClankieError('not_found', `There is no workspace "${oneLine(ref, 100)}" in sight.`);
        return { commit: () => chats.add(address, workspace).id };
      },
      async respond(id: string) {
        await causes.syncMachine(machineOf(chats.require(id).workspace.ref));
        return replying.respond(id);
      },
    }),

    'browser.set': change({
      ...replying,
      summary: "Turn a conversation's automatic messages, progress messages or bridge on or off.",
      input: chatInput.extend({ automatic: toggle, progress: toggle, bridge: toggle }),
      plan: ({ chat: name, ...switches }) => ({
        commit() {
          const before = chats.require(name);
          const chat = chats.update(before.id, { ...switches, ...(switches.bridge === false && { grants: [] }) });
          if (chat.bridge !== before.bridge) prime(chat);
          return chat.id;
        },
      }),
    }),

    'browser.grant': change({
      ...replying,
      summary: "Say what a conversation's bridge may do beyond reading. For the owner only.",
      grant: 'shell',
      input: chatInput.extend({ grants: z.array(z.enum(GRANTS)) }),
      plan: ({ chat: name, grants: wanted }) => ({
        commit() {
          const grants = GRANTS.filter((grant) => grant !== 'read' && wanted.includes(grant));
          const chat = chats.update(name, { grants });
          journal.append('chat.granted', { chat_id: chat.id, grants });
          prime(chat);
          return chat.id;
        },
      }),
    }),

    'browser.unbind': change({
      summary: 'Forget a web conversation, and what it had yet to hear.',
      grant: 'read',
      input: chatInput,
      output: z.object({ id: z.string(), address: z.string() }),
      plan: ({ chat: name }) => ({
        commit() {
          const chat = chats.require(name);
          chats.remove(chat);
          return { id: chat.id, address: chat.address };
        },
      }),
    }),

    'browser.handoff': change({
      ...replying,
      summary: 'Write a packet for a new conversation. The binding moves when the packet is seen there.',
      input: chatInput.extend({ note: z.string().trim().max(limits.handoffNoteCharacters).default('') }),
      plan: ({ chat: name, note }) => ({
        commit() {
          const chat = chats.require(name);
          const [earlier, message] = [messages.handoffOf(chat.id), newMessage(chat.id, 'handoff')];
          if (earlier) post.drop(earlier);
          messages.save({ ...message, text: writePacket(chat, message.id, note) });
          return chat.id;
        },
      }),
    }),

    'browser.resolve': change({
      ...replying,
      summary: 'Say whether a message arrived, when Clankie cannot tell. A handoff can only be cancelled.',
      input: z.strictObject({ message: idSchema, choice: z.enum(['arrived', 'send_again', 'cancel']) }),
      plan: ({ message: id, choice }) => ({
        commit() {
          const message = messages.find(id);
          const isHandoff = message !== undefined && messages.handoffOf(message.chat)?.id === id;
          if (!message || !(isHandoff || message.state === 'unsure'))
            throw new ClankieError('too_late', 'That message is no longer in doubt.');
          if (isHandoff !== (choice === 'cancel'))
            throw new ClankieError('invalid_input', 'A handoff, and only a handoff, takes "cancel".');
          if (choice === 'cancel') post.drop(message);
          else if (choice === 'arrived') post.markDelivered(message, 'owner');
          else post.requeue({ ...message, misses: 0 });
          return message.chat;
        },
      }),
    }),
  };
}
