import { ClankieError, messageOf } from '../src/core/errors.ts';
import { parseInput } from '../src/core/input.ts';
import { limits } from '../src/core/limits.ts';
import { edgeApi } from '../src/integrations/edge/api.ts';
import type { Connector, RelayedResult } from '../src/integrations/edge/protocol.ts';
import { tools } from '../src/integrations/mcp/contract.ts';
import { failed, succeeded } from '../src/integrations/mcp/result.ts';
import { RECEIPT_KIND } from './device/receipts.ts';
import { listDevices, sendCall } from './devices.ts';
import { deviceAt, type Env } from './env.ts';
import { askHub } from './hub/ask.ts';
import { bindRefs, unbindRefs } from './refs.ts';

const LIST = 'herdr_devices';
const device = { type: 'string', description: 'Name or id' };

/** The contract's tools, each with `device`, and one more that lists the devices. */
export const edgeTools = [
  ...tools.map((tool) => ({
    ...tool,
    inputSchema: { ...tool.inputSchema, properties: { ...Object(tool.inputSchema).properties, device } },
  })),
  {
    name: LIST,
    description:
      "The owner's computers. A call goes to its device, else to that of a herdr_ref_* given as an id, else to the default or only one. Bare ids such as w1:p1 repeat across devices, so use each result's ref.",
    inputSchema: { type: 'object' as const, properties: { offset: { type: 'integer', minimum: 0 } } },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
];

type Input = Record<string, unknown>;

/** Never throws: a failure is a result, so that the model reads it. */
export async function runTool(env: Env, connectorId: string, tool: string, given: Input): Promise<RelayedResult> {
  try {
    // Models send null for what they mean to leave out.
    const input = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
    if (tool !== LIST) return await relay(env, connectorId, tool, input);
    await askHub(env, 'connectors', 'admit', connectorId);
    return succeeded(await listDevices(env, parseInput(edgeApi['device.list'].input, input).offset));
  } catch (thrown) {
    if (thrown instanceof ClankieError) return failed(thrown.toJSON());
    console.error(thrown);
    return failed(new ClankieError('internal', messageOf(thrown), { hint: 'Try again with the same key.' }).toJSON());
  }
}

async function relay(env: Env, connectorId: string, tool: string, { device: named, ...given }: Input) {
  if (named !== undefined && typeof named !== 'string')
    throw new ClankieError('invalid_input', 'A device is a string.');
  const key = given.idempotency_key ?? '';
  if (typeof key !== 'string' || key.length > limits.keyCharacters) {
    throw new ClankieError('invalid_input', `A key has 1 to ${limits.keyCharacters} characters.`);
  }
  const { input, deviceIds } = unbindRefs(given);
  const route = await askHub(env, 'connectors', 'route', connectorId, named || undefined, deviceIds);
  const { connector, device_id, name } = route;

  const receiptId = input.method === 'clankie.receipt.show' && Object(input.params).id;
  const result = String(receiptId).startsWith(`${RECEIPT_KIND}_`)
    ? await showReceipt(env, device_id, connector, receiptId)
    : await sendCall(env, device_id, { connector, tool, input });
  const [first, ...rest] = result.content;
  const document = { ...bindRefs(first?.type === 'text' ? first.text : '{}', device_id), device_id, device_name: name };
  return { ...result, content: [{ type: 'text' as const, text: JSON.stringify(document) }, ...rest] };
}

async function showReceipt(env: Env, deviceId: string, connector: Connector, id: string): Promise<RelayedResult> {
  const shown = await deviceAt(env, deviceId).showReceipt(connector.id, id);
  if (!shown) throw new ClankieError('not_found', 'This connector has no such receipt, or it has expired.');
  return succeeded({ result: JSON.parse(shown), warnings: [] });
}
