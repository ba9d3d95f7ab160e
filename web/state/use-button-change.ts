import { loadItem, saveItem } from './storage.ts';
import { newKey, type SendOptions, useChange } from './use-change.ts';

/**
 * A change made with a button. Its key is saved under `name` until it has an answer, so that it survives a reload.
 * `name` must include the state that the owner saw, or a tap next week would replay the one whose answer was lost.
 */
export function useButtonChange() {
  const change = useChange();
  async function tap(name: string, send: (options: SendOptions) => Promise<unknown>): Promise<void> {
    const storageKey = `key ${name}`;
    const key = loadItem<string>(storageKey) ?? newKey();
    saveItem(storageKey, key);
    if ((await change.run(key, send)) !== 'unknown') saveItem(storageKey, undefined);
  }
  return { ...change, isBusy: change.phase !== 'idle', tap };
}
