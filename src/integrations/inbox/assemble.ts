import { ClankieError } from '../../core/errors.ts';
import type { Journal } from '../../core/journal.ts';
import type { Log } from '../../core/log.ts';
import type { Store } from '../../core/store.ts';
import type { Topic } from '../../core/topic.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { SettingsChange } from '../../settings/live.ts';
import type { Settings } from '../../settings/schema.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { InboxItems } from './items.ts';
import { verifyWebhook, type WebhookRequest } from './linear.ts';
import { inboxOperations, type TaskParts } from './operations.ts';

const RETRY_STORE_MS = 5000;
const LOG_AGAIN_MS = 600_000;
const IDLE_MS = 3_600_000;

type Parts = TaskParts & {
  settings: Settings;
  settingsChanged: Topic<SettingsChange>;
  secrets: Secrets;
  store: Store;
  journal: Journal;
  log: Log;
};

export type Inbox = ReturnType<typeof assembleInbox>;

export function assembleInbox({ settings, settingsChanged, secrets, store, journal, log, ...tasks }: Parts) {
  const items = new InboxItems(store, journal);
  const quietUntil = new Map<string, number>();
  const batchMs = () => settings['inbox.batchSeconds'] * 1000;

  function requireSecret(): string {
    const secret = secrets.read('linear')?.secret;
    if (secret) return secret;
    throw new ClankieError('not_found', 'The inbox is off.', { hint: 'Run `clankie inbox setup`.' });
  }

  // Only Linear sees the answer, so a wrong secret would look like a quiet day. Anybody can cause one, hence the pause.
  function noteRefusal({ message, hint }: ClankieError): void {
    if (performance.now() < (quietUntil.get(message) ?? 0)) return;
    quietUntil.set(message, performance.now() + LOG_AGAIN_MS);
    log.warn({ problem: message, hint }, 'an event for the inbox was refused');
  }

  /** Gives how soon to look again. */
  function closeDueBatch(): number {
    try {
      const start = items.findBatchStart();
      const waitMs = start === undefined ? IDLE_MS : start + batchMs() - Date.now();
      if (waitMs <= 0) items.closeBatch();
      return Math.min(waitMs, IDLE_MS);
    } catch (error) {
      log.error({ err: error }, 'cannot wake the reading room');
      return RETRY_STORE_MS;
    }
  }

  return {
    operations: inboxOperations({ items, secrets, ...tasks }),
    requireSecret,
    /** The one way in. When it returns, the event is on disk. */
    receive: (delivery: WebhookRequest) =>
      items.receive(verifyWebhook(delivery, requireSecret(), Date.now()), settings['inbox.wake']),
    noteRefusal,
    countUnread: () => items.countUnread(),
    async run(signal: AbortSignal): Promise<void> {
      while (!signal.aborted) {
        await withDeadline(settings['inbox.wake'] ? closeDueBatch() : IDLE_MS, signal, (scope) =>
          Promise.race([items.received.next(scope), settingsChanged.next(scope)]),
        );
      }
    },
    prune: (before: string) => items.prune(before),
  };
}
