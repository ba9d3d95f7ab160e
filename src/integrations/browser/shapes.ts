import * as z from 'zod';
import { STATUSES } from '../../census/fleet.ts';
import { GRANTS } from '../../core/callers.ts';
import { CHAT_ADDRESS } from '../../core/chats.ts';

export const addressSchema = z.string().regex(CHAT_ADDRESS, "An address is a site's name, a slash and an id");
export const idSchema = z.string().min(1).max(100);

export const messageViewSchema = z.object({
  id: z.string(),
  kind: z.enum(['wake', 'result', 'primer', 'handoff']),
  state: z.enum(['running', 'queued', 'sending', 'unsure']).describe('A result is `running` while its tools are'),
  attempt: z.string().nullable().describe('Of the tab that last took it'),
});

export const chatViewSchema = z.object({
  id: z.string(),
  address: z.string(),
  workspace: z.string(),
  label: z.string().nullable(),
  closed: z.boolean().describe('Its workspace has gone'),
  automatic: z.boolean(),
  progress: z.boolean(),
  bridge: z.boolean(),
  grants: z.array(z.enum(GRANTS)).describe('What its bridge may do beyond reading'),
  reachable: z.boolean().describe("Its workspace's session can be seen. If not, the agents are as last seen"),
  agents: z.array(z.object({ ref: z.string(), name: z.string(), status: z.enum(STATUSES) })),
  more_agents: z.int().describe('Those left out, which need the owner least'),
  busy: z.array(z.string()).describe('What keeps the workspace from settling'),
  owed: z.int().describe('The wakes that it has yet to hear'),
  hold: z.enum(['off', 'paused', 'capped', 'busy', 'gathering']).nullable().describe('Why they wait'),
  capped: z.boolean().describe('Wakes or the bridge wait for the owner to speak'),
  due: z.boolean().describe('A tab may claim a message now'),
  message: messageViewSchema.nullable(),
  handoff: messageViewSchema.nullable(),
  delivered: z.object({ id: z.string(), at: z.string() }).nullable().describe('The last message that arrived'),
});

/** What a tab sees of one message. */
export const pageObservationSchema = z.strictObject({
  address: addressSchema,
  mark: z.enum(['absent', 'shown', 'answering', 'answered']),
  tail: z.string().max(100).describe('A digest of the end of the conversation'),
  loaded_at: z.number().describe('When the page began to load, in milliseconds since the epoch'),
});

export const workspaceSchema = z.object({
  ref: z.string(),
  label: z.string().nullable(),
  machine: z.string().describe("`local`, or a machine's id"),
  roots: z.array(z.string()).describe('The projects or folders that its panes are in'),
});

export type ChatView = z.infer<typeof chatViewSchema>;
export type MessageView = z.infer<typeof messageViewSchema>;
export type PageObservation = z.infer<typeof pageObservationSchema>;
