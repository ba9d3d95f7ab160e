import { ECDH } from 'node:crypto';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Secrets, StoredSecret } from '../../settings/secrets.ts';
import type { AlertRequest, Notice } from './outbox.ts';
import type { WebPushSubscription } from './subscriptions.ts';

// The push services of Chrome, Chromium, Firefox, Safari and Edge. With a list of names, no DNS answer that a client
// controls can point the service at the owner's own network.
const PUSH_SERVICES =
  /^(fcm\.googleapis\.com|jmt17\.google\.com|([a-z\d-]+\.)+(push\.services\.mozilla|push\.apple|notify\.windows)\.com)$/;

// Push services want a contact, and Apple's refuses one on localhost.
const NO_CONTACT = 'mailto:clankie@example.com';

const loadWebPush = () => import('web-push');

export function isPushService(endpoint: string, ownHosts: readonly string[]): boolean {
  const url = URL.parse(endpoint);
  if (url?.protocol !== 'https:' || url.username || url.password) return false;
  return PUSH_SERVICES.test(url.host) || ownHosts.some((host) => URL.parse(`https://${host}`)?.host === url.host);
}

export function requireUsable({ endpoint, keys }: WebPushSubscription, ownHosts: readonly string[]): void {
  if (!isPushService(endpoint, ownHosts)) {
    const hint = 'If the browser uses another, the owner can add its host to alerts.pushHosts.';
    throw new ClankieError('invalid_input', 'endpoint: it must be an https address at a known push service.', { hint });
  }
  if (!isPublicKey(Buffer.from(keys.p256dh, 'base64url')) || Buffer.from(keys.auth, 'base64url').length !== 16) {
    throw new ClankieError('invalid_input', 'keys: p256dh must be a P-256 public key, and auth 16 bytes.');
  }
}

export async function ensureVapid(secrets: Secrets): Promise<StoredSecret<'vapid'>> {
  const { generateVAPIDKeys } = await loadWebPush();
  const keys = secrets.read('vapid') ?? generateVAPIDKeys();
  if (!secrets.has('vapid')) secrets.write('vapid', keys);
  return keys;
}

export async function buildPushRequest(
  { isUrgent, ...payload }: Notice,
  subscription: WebPushSubscription,
  { secrets, publicUrl }: { secrets: Secrets; publicUrl: string | undefined },
): Promise<AlertRequest> {
  const { generateRequestDetails } = await loadWebPush();
  const { endpoint, headers, body } = generateRequestDetails(subscription, JSON.stringify(payload), {
    vapidDetails: { ...(await ensureVapid(secrets)), subject: publicUrl ?? NO_CONTACT },
    TTL: limits.alertHours * 3600,
    urgency: isUrgent ? 'high' : 'normal',
  });
  // fetch adds a length of its own, and the dispatcher that pi installs refuses a request with two.
  const { 'Content-Length': _, ...rest } = headers;
  return { url: endpoint, headers: rest, body: new Uint8Array(body) };
}

function isPublicKey(point: Buffer): boolean {
  try {
    return point.length === 65 && Boolean(ECDH.convertKey(point, 'prime256v1'));
  } catch {
    return false;
  }
}
