import { createHash } from 'node:crypto';
import type { Caller } from '../core/callers.ts';

const digest = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** All keys of a turn begin so. */
export const keyPrefix = (turnId: string | undefined): string => `${turnId}/`;

/**
 * A key for each tool call, from its id. Some providers' ids are very long, and some use one id for every call.
 *
 * `listKeys` gives those that the turn had used before a crash. A model that makes one of those calls again, under a
 * new id, gets its first result.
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
