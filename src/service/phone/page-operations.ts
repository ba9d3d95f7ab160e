import * as z from 'zod';
import { conversationNameSchema, type FeedEvent, feedEventSchema, type Message } from '../../captain/schemas.ts';
import { fleetSchema } from '../../census/fleet.ts';
import { GRANTS } from '../../core/callers.ts';
import type { Dispatcher } from '../../core/dispatcher.ts';
import { toClankieError } from '../../core/errors.ts';
import type { Journal } from '../../core/journal.ts';
import { eventSchema } from '../../core/journal-operations.ts';
import { limits } from '../../core/limits.ts';
import { failureSchema, stream } from '../../core/operations.ts';
import { clip } from '../../core/text.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import { decisionSchema } from '../../decisions/decisions.ts';
import { taskSchema } from '../../work/tasks/report.ts';
import { clientNameOf } from '../clients.ts';
import { frameSchema, terminalIdSchema } from './terminal-operations.ts';

const BEAT_MS = 10_000;
const FIRST_MESSAGES = 30;
// Further behind than this, reading everything afresh is quicker than catching up.
const MOST_BEHIND = 2000;

const duration = z.number().positive().max(limits.waitSeconds).default(limits.waitSeconds);

const part = <Name extends string, Data extends z.ZodType>(name: Name, data: Data) =>
  z.object({ part: z.literal(name), data });

const itemSchema = z.discriminatedUnion('part', [
  part(
    'hello',
    z.object({
      name: z.string(),
      grants: z.array(z.enum(GRANTS)),
      cursor: z.int().describe('Where its events start'),
      cursor_reset: z.boolean().describe('Events were skipped, so read everything afresh'),
    }),
  ),
  part('beat', z.null()),
  part('event', eventSchema),
  part('fleet', fleetSchema),
  part('decisions', z.object({ decisions: z.array(decisionSchema) })),
  part('tasks', z.object({ tasks: z.array(taskSchema), paused: z.boolean() })),
  part('conversation', feedEventSchema),
  part('terminal', frameSchema),
  part('terminal_ended', failureSchema),
]);

type Item = z.infer<typeof itemSchema>;

/** A browser has six connections to a host for all its tabs, so the page's streams share one. */
export function pageOperations(dispatcher: Dispatcher, journal: Journal) {
  return {
    'page.watch': stream({
      summary:
        'The decisions, fleet, tasks, journal, one conversation and one terminal in one stream, with a heartbeat.',
      grant: 'read',
      input: z.strictObject({
        since: z.int().min(0).optional(),
        conversation: conversationNameSchema.default('main'),
        terminal_id: terminalIdSchema.optional(),
        seconds: duration.describe(
          'When it ends. A short one gets through a proxy that holds a response until it is whole',
        ),
      }),
      output: itemSchema,
      watch: ({ since = Number.POSITIVE_INFINITY, conversation, terminal_id, seconds }, emit, call) =>
        withDeadline(seconds * 1000, call.signal, async (signal) => {
          const head = journal.head();
          const cursor = since >= Math.max(journal.floor(), head - MOST_BEHIND) && since <= head ? since : head;
          const hello = { name: clientNameOf(call.caller), grants: [...call.caller.grants], cursor };
          void emit({ part: 'hello', data: { ...hello, cursor_reset: cursor !== since } });

          const relay = (name: Item['part'], operation: string, input = {}, shape = (data: never): unknown => data) =>
            dispatcher.run(operation, input, { ...call, signal }, (data) =>
              emit({ part: name, data: shape(data as never) } as Item),
            );
          async function beat() {
            for (; !signal.aborted; await sleep(BEAT_MS, signal)) await emit({ part: 'beat', data: null });
          }
          await Promise.all([
            relay('decisions', 'decisions.watch'),
            relay('fleet', 'fleet.watch'),
            relay('tasks', 'tasks.watch'),
            relay('conversation', 'conversation.watch', { conversation, limit: FIRST_MESSAGES }, shorten),
            relay('event', 'events', { since: cursor, follow: true }),
            // The first beat follows each stream's first item, and so tells the reader that it is up to date.
            beat(),
            terminal_id &&
              relay('terminal', 'terminal.watch', { terminal_id }).catch((error) =>
                emit({ part: 'terminal_ended', data: toClankieError(error).toJSON() }),
              ),
          ]);
        }),
    }),
  };
}

/** Huge messages would overflow a reader's buffer at every reconnection. */
function shorten(event: FeedEvent): FeedEvent {
  const most = limits.consoleMessageCharacters;
  const cut = (message: Message): Message =>
    message.text.length <= most
      ? message
      : { ...message, text: `${clip(message.text, most)}\n\n(\`clankie history\` has the rest.)` };
  if (event.type === 'message') return { ...event, message: cut(event.message) };
  if (event.type === 'turn')
    return { ...event, turn: { ...event.turn, text: clip(event.turn.text, 1000), reply: null } };
  if (event.type !== 'snapshot') return event;
  const turns = event.turns.map((turn) => ({ ...turn, text: clip(turn.text, 1000) }));
  return { ...event, messages: event.messages.map(cut), turns };
}
