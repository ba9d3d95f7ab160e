import type { Host } from '../../hosts/host.ts';
import type { RecordReader, RecordSource } from '../kind.ts';
import { countOf, sliceLastTurn } from './json.ts';
import { normalise } from './normalise.ts';
import { locate } from './opencode-files.ts';
import { queryIfKnown } from './opencode-store.ts';
import * as v1 from './opencode-v1.ts';
import * as v2 from './opencode-v2.ts';

const LAST_IN_V1 = 'SELECT max(time_created) AS time FROM message WHERE session_id = ?';
const LAST_IN_V2 = `
  SELECT (SELECT max(time_created) FROM session_message WHERE session_id = session_v2.id) AS time
  FROM session_v2 WHERE id = ?`;

export const opencodeRecords: RecordReader = {
  locate: (...args) => locate(...args, opencodeRecords.tail),
  read: async (host, source, cursor) => (await readerOf(host, source)).read(host, source, cursor),
  async tail(host, source) {
    const { read, findTailCursor } = await readerOf(host, source);
    const batch = await read(host, source, await findTailCursor(host, source));
    return { ...batch, steps: sliceLastTurn(batch.steps) };
  },
  endCursor: async (host, source) => (await opencodeRecords.tail(host, source)).cursor,
  normalise,
};

/**
 * Version 2 copies version 1's sessions into its own tables, and version 1 may keep using the old ones. So a session is
 * read from whichever tables have its latest message.
 */
async function readerOf(host: Host, { path, conversation }: RecordSource) {
  const [copy] = (await queryIfKnown(host, path, LAST_IN_V2, [conversation])) ?? [];
  if (!copy) return v1;
  const [original] = (await queryIfKnown(host, path, LAST_IN_V1, [conversation])) ?? [];
  return original?.time && countOf(original.time) >= countOf(copy.time) ? v1 : v2;
}
