import { loadItem, saveItem } from './storage.ts';
import { newKey, type SendOptions, useChange } from './use-change.ts';

/**
 * A change made with a button. Its key is kept under `name` until it has an answer, so it survives a reload. The name
 * must say what the owner saw, or a tap next week would only replay the one whose answer was lost.
 */
export function useButtonChange() {
  const change = useChange();
  async function tap(name: string, send: (sending: SendOptions) => Promise<unknown>): Promise<void> {
    const slot = `key ${name}`;
    const key = loadItem<string>(slot) ?? newKey();
    saveItem(slot, key);
    if ((await change.run(key, send)) !== 'unknown') saveItem(slot, undefined);
  }
  return { ...change, isBusy: change.phase !== 'idle', tap };
}
