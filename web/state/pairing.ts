import { toClankieError } from '../../src/core/errors.ts';
import { renewAlerts } from './alerts.ts';
import { reconnect } from './link.ts';
import { loadItem, saveItem } from './storage.ts';
import { client, state, toast, update } from './store.ts';

export async function pair(code: string): Promise<void> {
  update({ pairing: 'busy' });
  try {
    const { token } = await client.pair(code);
    if (token) {
      saveItem('token', token);
      switchToken(token);
      renewAlerts().catch(console.warn);
    }
    update({ pairing: undefined });
  } catch (thrown) {
    const error = toClankieError(thrown);
    update({ pairing: error.toJSON() });
    if (state.token) toast(error.message);
  }
}

/**
 * Pairs with the code in a scanned address, and wipes the code from the history. Also follows pairing in other tabs.
 */
export function takeCodeFromAddress(): void {
  const checkAddress = () => {
    const code = /^#\/pair\/(.+)/.exec(location.hash)?.[1];
    if (!code) return;
    history.replaceState(null, '', '/#/');
    void pair(code);
  };
  checkAddress();
  addEventListener('hashchange', checkAddress);
  addEventListener('storage', ({ key }) => key === 'token' && switchToken(loadItem('token')));
}

function switchToken(token: string | undefined): void {
  update({ token, link: 'connecting', snapshot: {} });
  reconnect();
}
