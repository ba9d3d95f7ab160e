import { createHash } from 'node:crypto';
import type { Caller } from '../core/callers.ts';

const digest = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 16);

export const keyPrefix = (turnId: string | undefined): string => `${turnId}/`;

/**
 * Makes an idempotency key for each tool call. Call ids alone will not do: some are very long, and some repeat.
 * `listKeys` returns the keys used before a crash, so that a call repeated under a new id gets its first result.
 */
export function makeKeys(listKeys: (prefix: string) => string[]) {
  const turns = new WeakMap<Caller, { earlier: string[]; used: Set<string> }>();
  return (caller: Caller, callId: string, call: unknown): string => {
    const prefix = keyPrefix(caller.turnId);
    const turn = turns.get(caller) ?? { earlier: listKeys(prefix), used: new Set() };
    turns.set(caller, turn);
    const stem = `${prefix}${digest(JSON.stringify(call))}/`;
    let key = turn.earlier.find((each) => each.startsWith(stem) && !turn.used.has(each));
    for (let repeats = 0; !key || turn.used.has(key); repeats++) key = `${stem}${digest(callId)}/${repeats}`;
    turn.used.add(key);
    return key;
  };
}
