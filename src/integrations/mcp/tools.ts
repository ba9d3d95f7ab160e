import { ClankieError, toClankieError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { parseInput } from '../../core/input.ts';
import { limits } from '../../core/limits.ts';
import type { Call, ReceiptNotice } from '../../core/operations.ts';
import type { Uses } from '../shared/context.ts';
import { callMethod } from './call.ts';
import { definitions, isTool } from './contract.ts';
import { inspect, since } from './inspect.ts';
import { listMethods } from './methods.ts';
import { promptAgent } from './prompt.ts';
import { failed, succeeded, type ToolResult } from './result.ts';
import { describeSkill } from './skill.ts';
import { runOperation, type ToolContext } from './tool.ts';

type Dependencies = Omit<ToolContext, 'call'> & Uses<'ledger' | 'log'>;

const HANDLERS = { methods: listMethods, inspect, skill: describeSkill, call: callMethod, since, prompt: promptAgent };

/** Runs one tool. It throws only when the service is stopping: any other failure is a result. */
export async function runTool(
  { ledger, log, ...rest }: Dependencies,
  name: string,
  given: Record<string, unknown>,
  call: Call,
): Promise<ToolResult> {
  let receipt: ReceiptNotice | undefined;
  const onReceipt = (noted: ReceiptNotice) => {
    receipt ??= noted;
  };
  const describeReceipt = () => receipt && { receipt_id: receipt.id, idempotent_replay: receipt.replayed };
  const key = String(given.idempotency_key ?? '') || (call.key ?? newId('mcp', 12));
  try {
    const input = readArguments(given);
    const fields = await dispatch({ ...rest, call: { ...call, key, onReceipt } }, name, input);
    return name === 'herdr_fs_image' ? showImage(fields) : limitSize(fields, describeReceipt());
  } catch (thrown) {
    if (rest.stopping.aborted) {
      const hint = 'When it is back, repeat the call with this idempotency_key.';
      throw new ClankieError('service_lost', 'The service is stopping.', { hint, idempotency_key: key });
    }
    const error = toClankieError(thrown);
    if (error !== thrown) log.error({ err: thrown, tool: name }, 'a tool broke');
    const delivery = receipt && { ...describeReceipt(), delivery_state: ledger.find(receipt.id).delivery_state };
    return failed(error.toJSON(), delivery);
  }
}

function dispatch(context: ToolContext, name: string, input: Record<string, unknown>): Promise<object> {
  if (!isTool(name)) throw new ClankieError('unknown_operation', `There is no tool called "${name}".`);
  const definition = definitions[name];
  if ('operation' in definition) return runOperation(context, definition.operation, input);
  return HANDLERS[definition.handler](context, parseInput<unknown>(definition.input, input) as never);
}

/** Models send null for what they mean to leave out, and an object where JSON text was asked for. */
function readArguments(given: Record<string, unknown>): Record<string, unknown> {
  const present = Object.entries(given).filter(([, value]) => value !== null);
  const { idempotency_key: key, ...input } = Object.fromEntries(present);
  if (key !== undefined && typeof key !== 'string') throw new ClankieError('invalid_input', 'A key is a string.');
  if (typeof input.params === 'object') input.params = JSON.stringify(input.params);
  return input;
}

function showImage(fields: object): ToolResult {
  const { data, ...rest } = fields as { data: string; mime_type: string };
  return succeeded(rest, { type: 'image', data, mimeType: rest.mime_type });
}

function limitSize(fields: object, receipt: object | undefined): ToolResult {
  const result = succeeded({ ...fields, ...receipt });
  const [block] = result.content;
  if (block?.type !== 'text' || Buffer.byteLength(block.text) <= limits.mcpResultBytes) return result;
  const message = `The result is longer than ${limits.mcpResultBytes} bytes.`;
  // A change that was made must not read as one that failed.
  if (receipt) return succeeded({ ...receipt, warnings: [`${message} It is left out.`] });
  throw new ClankieError('limit_exceeded', message, { hint: 'Ask for less at a time.' });
}
