import * as z from 'zod';
import type { EventType } from './events.ts';
import type { Journal } from './journal.ts';
import { query, stream } from './operations.ts';

const RECENT_EVENTS = 100;
const PAGE_EVENTS = 200;

const since = z.int().min(0).optional();
export const eventSchema = z.looseObject({ cursor: z.int(), at: z.string(), type: z.string() as z.ZodType<EventType> });
const pageSchema = z.object({
  cursor: z.int().describe('Where the next page starts'),
  cursor_reset: z.boolean().describe('The cursor is not in the journal, so events may have been missed'),
  more: z.boolean(),
  events: z.array(eventSchema),
});

export type EventPage = z.infer<typeof pageSchema>;

export function journalOperations(journal: Journal) {
  const recent = () => Math.max(journal.floor(), journal.head() - RECENT_EVENTS);
  return {
    events: stream({
      summary: `The journal after a cursor, or its last ${RECENT_EVENTS} events.`,
      grant: 'read',
      input: z.strictObject({ since, follow: z.boolean().default(false) }),
      output: eventSchema,
      async watch({ since, follow }, emit, { signal }) {
        for await (const event of journal.follow(since ?? recent(), follow, signal)) await emit(event);
      },
    }),

    'events.page': query({
      summary: `A page of the journal after a cursor. With none, or one that it lacks, its last ${RECENT_EVENTS} events.`,
      grant: 'read',
      input: z.strictObject({ since }),
      output: pageSchema,
      run({ since }) {
        const cursor_reset = since !== undefined && (since < journal.floor() || since > journal.head());
        const start = since === undefined || cursor_reset ? recent() : since;
        const events = journal.read(start, PAGE_EVENTS);
        const cursor = events.at(-1)?.cursor ?? start;
        return { cursor, cursor_reset, more: cursor < journal.head(), events };
      },
    }),
  };
}
