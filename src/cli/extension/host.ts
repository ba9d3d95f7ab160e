import { Client } from '../../client/client.ts';
import { BROWSER_CALLS, type NativeRequest, type NativeResponse, type ServiceState } from '../../client/native.ts';
import { callAcrossRestarts } from '../../client/restarts.ts';
import { BROWSER_HEADER } from '../../core/callers.ts';
import { isTooDeep } from '../../core/chats.ts';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { limits } from '../../core/limits.ts';
import type { Places } from '../../core/places.ts';
import { clip } from '../../core/text.ts';
import { sleep } from '../../core/waiting.ts';
import { encodeFrame, readFrames } from './frames.ts';

const RETRY_MS = 1000;
// The extension has its own timeout. This one only stops abandoned calls from piling up.
const ABANDON_MS = 2 * limits.chatCallSeconds * 1000;

/** Relays the extension's calls and the service's state until the browser disconnects. Never starts the service. */
export async function runHost(places: Places): Promise<void> {
  const client = new Client(places, { [BROWSER_HEADER]: '1' });
  const ended = new AbortController();
  const { signal } = ended;
  const send = (message: NativeResponse | { state: ServiceState }) =>
    signal.aborted || process.stdout.write(encodeFrame(message));

  async function follow(): Promise<void> {
    let lastSent = '';
    const sendState = (state: ServiceState) => {
      if (JSON.stringify(state) !== lastSent) send({ state });
      lastSent = JSON.stringify(state);
    };
    for (; !signal.aborted; await sleep(RETRY_MS, signal)) {
      try {
        for await (const { chats } of client.watch('browser.watch', {}, signal)) sendState({ chats, problem: null });
      } catch (error) {
        sendState({ chats: [], problem: toClankieError(error).toJSON() });
      }
    }
  }

  async function answer(frame: unknown): Promise<void> {
    const { id: given, name, input = {} }: NativeRequest = Object(frame);
    const id = Number.isSafeInteger(given) ? given : null;
    try {
      if (id === null) throw new ClankieError('invalid_input', 'A request has a whole number as its "id".');
      if (!BROWSER_CALLS.includes(name)) throw new ClankieError('forbidden', 'The extension may not ask for that.');
      if (isTooDeep(input)) throw new ClankieError('invalid_input', 'The input is nested too deeply.');
      const options = { key: newId('browser', 12), signal, waitMs: ABANDON_MS };
      send({ id, result: await callAcrossRestarts(() => client.call(name, input as never, options)) });
    } catch (error) {
      const { code, message, hint } = toClankieError(error).toJSON();
      // An error may quote the request, at any length.
      send({ id, error: { code, message: clip(message, 1000), hint } });
    }
  }

  void follow();
  try {
    for await (const frame of readFrames(process.stdin)) void answer(frame);
  } finally {
    ended.abort();
  }
}
