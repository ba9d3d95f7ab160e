import * as z from 'zod';
import type { Caller } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { change, noInput, query } from '../../core/operations.ts';
import type { Settings } from '../../settings/schema.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { chatUrl } from './causes.ts';
import { type Channels, describeChannel } from './channels.ts';
import type { AlertOutbox } from './outbox.ts';
import type { PagePresence } from './presence.ts';
import { ensureVapid, requireUsable } from './push.ts';
import type { Subscriptions } from './subscriptions.ts';

export type FindClient = (caller: Caller) => { id: string; kind: string } | undefined;

type Parts = {
  settings: Settings;
  secrets: Secrets;
  outbox: AlertOutbox;
  channels: Channels;
  subscriptions: Subscriptions;
  presence: PagePresence;
  findClient: FindClient;
};

const endpoint = z.string().max(2000);
const key = z.string().regex(/^[\w-]{1,200}={0,2}$/, 'it must be base64url');

export function alertOperations({ settings, secrets, outbox, channels, subscriptions, presence, findClient }: Parts) {
  function clientOf(caller: Caller): string | null {
    if (caller.turnId) throw new ClankieError('forbidden', 'The captain cannot choose where alerts go.');
    if (caller.revoked?.aborted) throw new ClankieError('unauthorized', 'This client has been revoked.');
    return findClient(caller)?.id ?? null;
  }

  return {
    'push.key': query({
      summary: 'The public key with which a browser subscribes to Web Push.',
      grant: 'read',
      input: noInput,
      output: z.object({ public_key: z.string() }),
      run: async () => ({ public_key: (await ensureVapid(secrets)).publicKey }),
    }),

    'push.subscribe': change({
      summary: 'Send alerts to a browser, until its client is revoked.',
      grant: 'read',
      input: z.strictObject({ endpoint, keys: z.strictObject({ p256dh: key, auth: key }) }),
      output: z.object({ subscribed: z.boolean() }),
      plan(subscription, { caller }) {
        requireUsable(subscription, settings['alerts.pushHosts']);
        return {
          commit() {
            subscriptions.add(subscription, clientOf(caller));
            return { subscribed: true };
          },
        };
      },
    }),

    'push.unsubscribe': change({
      summary: 'Send no more alerts to a browser that the caller subscribed.',
      grant: 'read',
      input: z.strictObject({ endpoint }),
      output: z.object({ removed: z.boolean() }),
      plan: (input, { caller }) => ({
        commit: () => ({ removed: subscriptions.remove(input.endpoint, clientOf(caller)) }),
      }),
    }),

    presence: query({
      summary: 'A paired page says, every 15 s, that it is in front of the owner. That holds alerts back.',
      grant: 'read',
      input: z.strictObject({ in_front: z.boolean() }),
      output: z.object({ in_front: z.boolean() }),
      run({ in_front }, { caller }) {
        const page = findClient(caller);
        if (page?.kind !== 'page') throw new ClankieError('forbidden', 'Only a paired page can be in front.');
        // One that cannot answer a decision, such as a display on a wall, says nothing of where the owner is.
        if (!caller.grants.includes('approve')) return { in_front };
        const since = in_front ? presence.claim(page.id, Date.now()) : presence.leave(page.id);
        if (since) outbox.markSeen(since);
        outbox.activity.publish();
        return { in_front };
      },
    }),

    'alerts.status': query({
      summary: 'Where alerts go, how many wait, and which channels refused their last one.',
      grant: 'read',
      input: noInput,
      output: z.object({
        channels: z.array(z.string()),
        waiting: z.int(),
        held: z.boolean(),
        refused: z.array(z.object({ channel: z.string(), problem: z.string(), at: z.string() })),
      }),
      run: () => ({
        channels: channels.list().map(describeChannel),
        waiting: outbox.countWaiting(),
        held: presence.heldUntil(Date.now()) > 0,
        refused: channels.listRefused(),
      }),
    }),

    'alerts.test': change({
      summary: 'Send an alert to every channel now, and say how each answered.',
      grant: 'approve',
      input: noInput,
      output: z.object({ results: z.array(z.object({ channel: z.string(), problem: z.string().nullable() })) }),
      plan(_, { signal }) {
        const all = channels.list();
        if (all.length === 0) {
          const hint = 'Run `clankie alerts webhook`, or turn alerts on in a paired page.';
          throw new ClankieError('not_found', 'Alerts have nowhere to go.', { hint });
        }
        const body = 'Alerts reach you here.';
        const notice = { title: 'Clankie', body, tag: newId('test'), url: chatUrl('main'), isUrgent: false };
        const send = async (channel: string) => ({
          channel: describeChannel(channel),
          problem: (await channels.send(channel, notice, signal)).problem,
        });
        return { perform: async () => ({ results: await Promise.all(all.map(send)) }) };
      },
    }),
  };
}
