import { describeAge } from '../../client/describe.ts';
import { ClankieError, codeOf } from '../../core/errors.ts';
import type { ConsoleContext, SlashCommand } from '../context.ts';

export const conversationCommands: SlashCommand[] = [
  { name: 'conversations', summary: 'Pick a conversation', run: pickConversation },
  {
    name: 'conversation',
    usage: 'NAME',
    summary: 'Go to a conversation',
    suggest: listConversations,
    run: (context, name) => (name ? enter(context, name) : pickConversation(context)),
  },
  {
    name: 'new',
    usage: 'NAME',
    summary: 'Start a conversation',
    async run(context, named) {
      const name = named || (await context.dialogs.ask({ title: 'A name for the new conversation' }));
      if (!name) return;
      const isKnown = await exists(context, name);
      if (isKnown) {
        const hint = `/conversation ${name} goes to it.`;
        throw new ClankieError('invalid_input', `There is already a conversation "${name}".`, { hint });
      }
      if (isKnown === false) enterNew(context, name);
    },
  },
  {
    name: 'queue',
    usage: 'TEXT',
    summary: 'Send a message after the running turn',
    run({ chat }, text) {
      if (!text) throw new ClankieError('usage', 'TEXT is missing.', { hint: 'Usage: /queue TEXT' });
      chat.send(text, { steer: false });
    },
  },
];

async function pickConversation(context: ConsoleContext): Promise<void> {
  const listed = await context.dialogs.wait('Listing the conversations', () => listConversations(context));
  if (!listed) return;
  const choices = listed.map((each) => ({ ...each, label: each.value }));
  const detail = '/new NAME starts another.';
  const name = await context.dialogs.pick({ title: 'Which conversation?', detail, choices });
  if (name) context.chat.open(name);
}

async function enter(context: ConsoleContext, name: string): Promise<void> {
  const isKnown = await exists(context, name);
  if (isKnown) context.chat.open(name);
  else if (isKnown === false) enterNew(context, name);
}

function enterNew({ chat }: ConsoleContext, name: string): void {
  chat.open(name);
  chat.info(`"${name}" is a new conversation. Your first message starts it.`);
}

// The service validates the name, so a bad one is refused before the console leaves its conversation.
const exists = ({ client, dialogs }: ConsoleContext, conversation: string): Promise<boolean | undefined> =>
  dialogs.wait(`Looking for "${conversation}"`, () =>
    client.call('conversation.history', { conversation, limit: 1 }).then(
      () => true,
      (error) => (codeOf(error) === 'not_found' ? false : Promise.reject(error)),
    ),
  );

async function listConversations({ client, chat }: ConsoleContext) {
  const { conversations } = await client.call('conversation.list', {}, { waitMs: 3000 });
  const known = new Map(conversations.map((conversation) => [conversation.name, conversation]));
  return [...new Set([...known.keys(), 'main', chat.name])].map((name) => {
    const { busy, updated_at } = known.get(name) ?? {};
    const age = updated_at ? describeAge(updated_at) : 'empty';
    const facts = [name === chat.name && 'this one', busy && 'in a turn', age];
    return { value: name, detail: facts.filter(Boolean).join(' · ') };
  });
}
