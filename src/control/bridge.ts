import { type Client, isServiceUnavailable } from '../client/client.ts';
import type { BridgedRequest, ToolResult } from '../client/types.ts';
import { ClankieError, hasCode } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import type { Places } from '../core/places.ts';
import { pollUntil, sleep } from '../core/waiting.ts';
import { startService, type Warn } from './lifecycle.ts';
import { askStatus } from './status.ts';

// Let a restart finish first: its environment is better than the one that an MCP client gives this process.
const GRACE_MS = 3000;
const ATTEMPTS = 4;
// A service that is stopping still answers for a moment.
const PAUSE_MS = 250;

/** Relays tool calls to the service, starting it now and whenever a call finds it gone. */
export function openBridge(client: Client, places: Places, warn: Warn) {
  let graceMs = 0;
  let starting: Promise<unknown> | undefined;
  const start = () => {
    starting ??= pollUntil(() => askStatus(places), { timeoutMs: graceMs, everyMs: 100 })
      .then(() => startService(places, warn))
      .then(() => {
        graceMs = GRACE_MS;
      })
      .finally(() => {
        starting = undefined;
      });
    return starting;
  };
  start().catch((error) => warn(`${error.message} ${error.hint ?? ''}`));

  return async (request: BridgedRequest, signal: AbortSignal): Promise<ToolResult> => {
    // All attempts share a key, so a change that the previous service made is answered from its receipt.
    const key = newId('bridge', 12);
    let wasCut = false;
    try {
      for (let attempt = 1; ; attempt++) {
        try {
          const result = await client.bridge(request, { key, signal });
          graceMs = GRACE_MS;
          return result;
        } catch (error) {
          wasCut ||= hasCode(error, 'service_lost', 'service_unresponsive');
          if (!isServiceUnavailable(error) || attempt === ATTEMPTS) throw error;
        }
        if (wasCut) await sleep(PAUSE_MS, signal);
        signal.throwIfAborted();
        await start();
      }
    } catch (error) {
      if (!wasCut || !(error instanceof ClankieError)) throw error;
      const message = `Clankie may have taken this call before it stopped answering. ${error.message}`;
      const hint = `${error.hint} Then repeat the call with this idempotency_key.`;
      throw new ClankieError('service_lost', message, { hint, idempotency_key: request.input.idempotency_key || key });
    }
  };
}
