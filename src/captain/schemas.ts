import * as z from 'zod';
import { usageSchema } from '../census/tokens.ts';
import { failureSchema } from '../core/operations.ts';

export const conversationNameSchema = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._:/-]{0,63}$/u, 'a name has up to 64 letters, digits, spaces and . _ : / -');

export const conversationSchema = z.object({
  name: z.string(),
  workspace: z.string().nullable(),
  busy: z.boolean(),
  created_at: z.string(),
  updated_at: z.string(),
});

export const turnSchema = z.object({
  id: z.string(),
  conversation: z.string(),
  text: z.string(),
  origin: z.enum(['owner', 'wake']),
  state: z.enum(['queued', 'running', 'finished', 'interrupted', 'failed']),
  steer: z.boolean(),
  joined: z.string().nullable().describe('The turn that this one steered, and whose ending it shares'),
  reply: z.string().nullable(),
  usage: usageSchema.nullable(),
  error: failureSchema.nullable(),
  created_at: z.string(),
  ended_at: z.string().nullable(),
});

export const messageSchema = z.object({
  id: z.int(),
  turn_id: z.string().describe('Empty for an alert'),
  at: z.string(),
  role: z.enum(['owner', 'wake', 'captain', 'tool', 'notice', 'alert']),
  text: z.string().describe('For a tool, its output'),
  tool: z.object({ name: z.string(), input: z.string(), state: z.enum(['running', 'ok', 'error']) }).nullable(),
});

/** What a turn is doing between messages. A captain's message ends the text that its deltas began. */
const progressSchema = z.object({ turn_id: z.string(), partial: z.string(), activity: z.string().nullable() });

export const feedEventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('snapshot'),
    messages: z.array(messageSchema),
    has_earlier: z.boolean().optional().describe('The conversation has messages before these'),
    turns: z.array(turnSchema),
    progress: progressSchema.nullable(),
  }),
  z.object({ type: z.literal('turn'), turn: turnSchema }),
  z.object({ type: z.literal('message'), message: messageSchema }),
  z.object({ type: z.literal('delta'), turn_id: z.string(), text: z.string() }),
  z.object({ type: z.literal('activity'), turn_id: z.string(), activity: z.string().nullable() }),
]);

export type Conversation = z.infer<typeof conversationSchema>;
export type Turn = z.infer<typeof turnSchema>;
export type Message = z.infer<typeof messageSchema>;
export type Progress = z.infer<typeof progressSchema>;
export type FeedEvent = z.infer<typeof feedEventSchema>;
