import { ClankieError } from '../../src/core/errors.ts';
import { client, state } from './store.ts';

export type AlertState = 'unsupported' | 'blocked' | 'off' | 'on';

const isSupported = () => 'serviceWorker' in navigator && 'PushManager' in window && 'Notification' in window;

const findSubscription = async () =>
  isSupported() ? (await navigator.serviceWorker.getRegistration())?.pushManager.getSubscription() : undefined;

export async function readAlerts(): Promise<AlertState> {
  if (!isSupported()) return 'unsupported';
  if (Notification.permission === 'denied') return 'blocked';
  return (await findSubscription()) ? 'on' : 'off';
}

/** Call from a tap: browsers ask for permission only then. */
export async function turnAlertsOn(): Promise<void> {
  if ((await Notification.requestPermission()) !== 'granted') {
    const hint = "Allow notifications in the browser's settings for this site.";
    throw new ClankieError('forbidden', 'The browser does not allow notifications.', { hint });
  }
  await subscribe();
}

export async function turnAlertsOff(): Promise<void> {
  const subscription = await findSubscription();
  if (!subscription) return;
  await client.call('push.unsubscribe', { endpoint: subscription.endpoint });
  await subscription.unsubscribe();
}

/** Browsers replace subscriptions when they like, and the service drops one with its client. */
export async function renewAlerts(): Promise<void> {
  if (state.token && (await findSubscription())) await subscribe();
}

async function subscribe(): Promise<void> {
  const { pushManager } = await navigator.serviceWorker.ready;
  const options = { userVisibleOnly: true, applicationServerKey: (await client.call('push.key', {})).public_key };
  const subscription = await pushManager.subscribe(options).catch(async (error) => {
    // The browser has a subscription for another key, from an earlier Clankie at this address.
    if (error.name !== 'InvalidStateError') throw error;
    await (await findSubscription())?.unsubscribe();
    return pushManager.subscribe(options);
  });
  const { endpoint = '', keys: { p256dh = '', auth = '' } = {} } = subscription.toJSON();
  await client.call('push.subscribe', { endpoint, keys: { p256dh, auth } }).catch(async (error) => {
    // Otherwise the page would say that alerts are on.
    if (error.code !== 'service_lost') await subscription.unsubscribe();
    throw error;
  });
}
