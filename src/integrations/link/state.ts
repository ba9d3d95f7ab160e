import { readFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { now } from '../../core/ids.ts';
import { isLocked } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';

const savedSchema = z.object({
  pid: z.int().positive(),
  state: z.enum(['connecting', 'connected', 'unreachable', 'unknown', 'revoked', 'replaced']),
  since: z.string(),
});

export type LinkState = z.infer<typeof savedSchema>['state'];
export type LinkStatus = { running: boolean; pid: number | null; state: LinkState | 'stopped'; since: string | null };

/** The link has no socket, so it reports its state in a file. */
export function writeLinkState(places: Places, state: LinkState): void {
  const text = JSON.stringify({ pid: process.pid, state, since: now() });
  writeFileAtomic.sync(places.linkState, text, { mode: 0o600, fsync: false });
}

/** Only the lock proves that the pid is still the link's. */
export function readLinkStatus(places: Places): LinkStatus {
  const running = isLocked(places.linkLock);
  const { pid = null, state = 'connecting', since = null } = readSaved(places);
  if (running) return { running, pid, state, since };
  return ['revoked', 'replaced'].includes(state)
    ? { running, pid: null, state, since }
    : { running, pid: null, state: 'stopped', since: null };
}

function readSaved(places: Places): Partial<LinkStatus> {
  try {
    return savedSchema.parse(JSON.parse(readFileSync(places.linkState, 'utf8')));
  } catch {
    return {};
  }
}
