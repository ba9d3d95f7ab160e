import type { LoginDialogue } from '../captain/models.ts';

export function describeLoginEvent(event: Parameters<LoginDialogue['notify']>[0]): string {
  if (event.type === 'auth_url')
    return `Open this address to sign in:\n${event.url}\n${event.instructions ?? ''}`.trim();
  if (event.type === 'device_code') return `Open ${event.verificationUri} and enter the code ${event.userCode}.`;
  return [event.message, ...(event.type === 'info' ? (event.links ?? []).map(({ url }) => url) : [])].join('\n');
}
