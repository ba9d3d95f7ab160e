import { Flags } from '../../core/flags.ts';
import type { Journal } from '../../core/journal.ts';
import type { Log } from '../../core/log.ts';
import type { Store } from '../../core/store.ts';
import type { Settings } from '../../settings/schema.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { raiseAlertsFromJournal } from './causes.ts';
import { Channels } from './channels.ts';
import { alertOperations, type FindClient } from './operations.ts';
import { AlertOutbox } from './outbox.ts';
import { PagePresence } from './presence.ts';
import { Refusals } from './refusals.ts';
import { Sender } from './sender.ts';
import { Subscriptions } from './subscriptions.ts';

type Parts = { settings: Settings; secrets: Secrets; store: Store; journal: Journal; findClient: FindClient; log: Log };

/** Wires alerts to the journal. They are stored from now on, and sent while `run` runs. */
export function assembleAlerts({ settings, secrets, store, journal, findClient, log }: Parts) {
  const outbox = new AlertOutbox(store);
  const subscriptions = new Subscriptions(store);
  const presence = new PagePresence();
  const channels = new Channels({ settings, secrets, subscriptions, refusals: new Refusals(new Flags(store)) });
  raiseAlertsFromJournal({
    store,
    journal,
    outbox,
    channels,
    decisionMs: () => settings['alerts.afterSeconds'] * 1000,
  });
  journal.onAppend('client.revoked', ({ client_id }) => {
    subscriptions.removeAllOf(client_id);
    store.afterCommit(() => {
      presence.leave(client_id);
      outbox.activity.publish();
    });
  });
  return {
    operations: alertOperations({ settings, secrets, outbox, channels, subscriptions, presence, findClient }),
    run: (signal: AbortSignal) => new Sender({ outbox, channels, presence, log }).run(signal),
    prune: (before: string) => outbox.prune(before),
  };
}
