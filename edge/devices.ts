import { ClankieError } from '../src/core/errors.ts';
import type { EdgeOutput } from '../src/integrations/edge/api.ts';
import type { LinkRequests, RelayedResult } from '../src/integrations/edge/protocol.ts';
import { tools } from '../src/integrations/mcp/contract.ts';
import { failed } from '../src/integrations/mcp/result.ts';
import { deviceAt, type Env } from './env.ts';
import { askHub } from './hub/ask.ts';
import { makeRef } from './refs.ts';
import { newId } from './secrets.ts';

const READS = new Set(tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name));
const SETTLE = 'Call clankie.receipt.show with this receipt_id as id, or repeat the call with this idempotency_key.';

/** Only a device's own object knows whether its link is up, so each one on the page is asked. */
export async function listDevices(env: Env, offset: number): Promise<EdgeOutput<'device.list'>> {
  const { devices, next_offset } = await askHub(env, 'devices', 'list', offset);
  const described = devices.map(async (each) => ({ ...each, ...(await deviceAt(env, each.device_id).presence()) }));
  return { devices: await Promise.all(described), next_offset };
}

/** Sends one call, once. A change gets a key if it has none, so that the device's ledger can say what became of it. */
export async function sendCall(env: Env, deviceId: string, call: LinkRequests['call']): Promise<RelayedResult> {
  const key = READS.has(call.tool) ? undefined : String(call.input.idempotency_key ?? '') || newId('edge', 12);
  const answer = await deviceAt(env, deviceId)
    .call({ ...call, key })
    .catch((error) => {
      // Cloudflare may restart a Durable Object at any time.
      console.error(error);
      return undefined;
    });
  if (answer && 'result' in answer) return answer.result;

  const error = answer
    ? ClankieError.from(JSON.parse(answer.error))
    : new ClankieError('device_offline', 'The Edge lost the call.');
  const { delivery_state = 'delivery_unknown', receiptId } = answer ?? {};
  if (!key) return failed(error.toJSON(), { delivery_state });
  const fields = { delivery_state, receipt_id: receiptId && makeRef(deviceId, receiptId), idempotency_key: key };
  if (delivery_state === 'not_delivered') return failed(error.toJSON(), fields);
  const hint = receiptId ? SETTLE : 'Repeat the call with this idempotency_key.';
  const [code, history] =
    delivery_state === 'delivery_unknown'
      ? [delivery_state, 'The change may have been made.']
      : [error.code, 'An earlier call with this key did arrive.'];
  return failed({ code, message: `${error.message} ${history}`, hint }, fields);
}
