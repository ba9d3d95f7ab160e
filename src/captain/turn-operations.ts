import { isAbsolute, resolve } from 'node:path';
import * as z from 'zod';
import { seatClaimSchema } from '../census/seat.ts';
import { NO_USAGE, usageSchema } from '../census/tokens.ts';
import { ClankieError } from '../core/errors.ts';
import { requireDirectory } from '../core/files.ts';
import { refuseCaptainInboxHistory } from '../core/inbox-isolation.ts';
import { limits } from '../core/limits.ts';
import { type Call, change, query, stream } from '../core/operations.ts';
import type { Captain } from './captain.ts';
import type { Conversations } from './conversations.ts';
import { missingModel } from './models.ts';
import { conversationNameSchema, type FeedEvent, feedEventSchema, turnSchema } from './schemas.ts';
import type { TurnCensus } from './turn-census.ts';
import { type Turns, toPublicTurn } from './turns.ts';

type TurnDependencies = {
  captain: Captain;
  turns: Turns;
  conversations: Conversations;
  turnCensus: TurnCensus;
  hasModel(): boolean;
};

const sendSchema = z.strictObject({
  text: z.string().max(limits.messageCharacters).regex(/\S/, 'the message is empty'),
  conversation: conversationNameSchema.default('main'),
  workspace: z.string().refine(isAbsolute, 'the path must be absolute').optional(),
  steer: z.boolean().default(false).describe('Join the turn that is running, if there is one, instead of waiting'),
  seat: seatClaimSchema.optional(),
});

export function turnOperations({ captain, turns, conversations, turnCensus, hasModel }: TurnDependencies) {
  const sending = {
    grant: 'shell' as const,
    input: sendSchema,
    // A retry may come from another pane.
    identify: ({ seat: _, ...rest }: z.output<typeof sendSchema>) => rest,
    plan({ text, conversation, workspace, steer }: z.output<typeof sendSchema>, { caller }: Call) {
      if (!hasModel()) throw missingModel();
      // The message would pass for the owner's, and the turn could wait for itself.
      if (caller.turnId) throw new ClankieError('forbidden', 'The captain cannot send itself a message.');
      const folder = workspace && requireDirectory(resolve(workspace));
      return {
        commit: () =>
          turns.enqueue({ conversation, text: text.toWellFormed(), steer, origin: 'owner', workspace: folder }).id,
      };
    },
  };

  function begin(id: string, { conversation, seat }: z.output<typeof sendSchema>): void {
    if (turns.require(id).state !== 'queued') return;
    if (seat) turnCensus.claimSeat(id, seat);
    captain.advance(conversation);
  }

  function findFor({ caller }: Call, id: string) {
    const turn = turns.require(id);
    refuseCaptainInboxHistory(caller, turn.conversation);
    return turn;
  }

  /** Passes on the events of one turn, and of the turn that it joins, until it ends. */
  function follow(id: string, signal: AbortSignal, pass: (event: FeedEvent) => void): Promise<void> {
    let turn = toPublicTurn(turns.require(id));
    const isOurs = (turnId: string) => turnId === id || turnId === turn.joined;
    const running = captain.progressOf(turn.conversation);
    const progress = running && isOurs(running.turn_id) ? running : null;
    pass({ type: 'snapshot', messages: conversations.ofTurn(turn.joined ?? id), turns: [turn], progress });
    if (turn.ended_at) return Promise.resolve();
    return conversations.feed.until(signal, ({ event }) => {
      if (event.type === 'snapshot') return false;
      if (event.type === 'turn' && event.turn.id === id) turn = event.turn;
      const about =
        event.type === 'turn' ? event.turn.id : event.type === 'message' ? event.message.turn_id : event.turn_id;
      if (isOurs(about)) pass(event);
      return turn.ended_at !== null;
    });
  }

  return {
    ask: change({
      ...sending,
      summary: 'Send the captain a message and wait for the reply.',
      output: z.object({
        conversation: z.string(),
        turn_id: z.string(),
        reply: z.string(),
        usage: usageSchema,
        replayed: z.boolean(),
      }),
      async respond(id: string, { input, replayed, signal }) {
        begin(id, input);
        await follow(id, signal, () => {});
        const { conversation, reply, usage, error } = turns.require(id);
        if (error) throw ClankieError.from({ ...error, conversation, turn_id: id });
        if (reply === null) {
          const hint = 'The turn is still queued. Send it again with the same key to wait for it.';
          throw new ClankieError('service_lost', 'The service stopped before this turn began.', { hint, turn_id: id });
        }
        return { conversation, turn_id: id, reply, usage: usage ?? NO_USAGE, replayed };
      },
    }),

    'turn.start': change({
      ...sending,
      summary: 'Send the captain a message without waiting.',
      output: z.object({ turn: turnSchema, replayed: z.boolean() }),
      respond(id: string, { input, replayed }) {
        begin(id, input);
        return { turn: toPublicTurn(turns.require(id)), replayed };
      },
    }),

    'turn.show': query({
      summary: 'One turn.',
      grant: 'read',
      input: z.strictObject({ id: z.string() }),
      output: turnSchema,
      run: ({ id }, call) => toPublicTurn(findFor(call, id)),
    }),

    'turn.follow': stream({
      summary: 'One turn so far, then as it happens, until it ends.',
      grant: 'read',
      input: z.strictObject({ id: z.string() }),
      output: feedEventSchema,
      watch: ({ id }, emit, call) => follow(findFor(call, id).id, call.signal, emit),
    }),

    'turn.interrupt': change({
      summary: 'Stop the turn that runs in a conversation, or the given turn of it.',
      grant: 'shell',
      input: z.strictObject({ conversation: conversationNameSchema.default('main'), id: z.string().optional() }),
      output: z.object({ interrupted: z.string().nullable() }),
      plan: ({ conversation, id }) => ({ perform: async () => ({ interrupted: captain.interrupt(conversation, id) }) }),
    }),
  };
}
