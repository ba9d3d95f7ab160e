import type { Input } from '../../src/client/types.ts';
import { type Failure, toClankieError } from '../../src/core/errors.ts';
import { client } from '../state/store.ts';

type Key = Extract<Input<'terminal.type'>, { key: string }>['key'];
type Stroke = { key: Key } | { text: string };

const TIMEOUT_MS = 15_000;

/** The keys that a phone lacks. herdr is sent their names, since it knows how the agent wants each one encoded. */
export const KEYS: { key: Key; label: string; bytes: string }[] = [
  { key: 'esc', label: 'Esc', bytes: '\x1b' },
  { key: 'tab', label: 'Tab', bytes: '\t' },
  { key: 'shift+tab', label: '⇧Tab', bytes: '\x1b[Z' },
  { key: 'ctrl+c', label: 'Ctrl+C', bytes: '\x03' },
  { key: 'backspace', label: '⌫', bytes: '\x7f' },
  { key: 'left', label: '←', bytes: '\x1b[D' },
  { key: 'up', label: '↑', bytes: '\x1b[A' },
  { key: 'down', label: '↓', bytes: '\x1b[B' },
  { key: 'right', label: '→', bytes: '\x1b[C' },
  { key: 'enter', label: 'Enter', bytes: '\r' },
];

/** Sends keystrokes in order, with no retry. A failure drops the rest, which were meant for an older screen. */
export function createKeySender(terminal_id: string, onFailure: (failure: Failure) => void) {
  const waiting: Stroke[] = [];
  let isSending = false;
  return async (data: string): Promise<void> => {
    const key = KEYS.find(({ bytes }) => bytes === data)?.key;
    const last = waiting.at(-1);
    if (!key && last && 'text' in last) last.text += data;
    else waiting.push(key ? { key } : { text: data });
    if (isSending) return;
    isSending = true;
    try {
      for (let stroke = waiting.shift(); stroke; stroke = waiting.shift())
        await client.call('terminal.type', { terminal_id, ...stroke }, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    } catch (error) {
      waiting.length = 0;
      onFailure(toClankieError(error).toJSON());
    }
    isSending = false;
  };
}
