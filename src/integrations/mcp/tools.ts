import { ClankieError, toClankieError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { parseInput } from '../../core/input.ts';
import type { Ledger, ReceiptNotice } from '../../core/ledger.ts';
import { limits } from '../../core/limits.ts';
import type { Log } from '../../core/log.ts';
import type { Call } from '../../core/operations.ts';
import { callMethod } from './call.ts';
import { definitions, isTool } from './contract.ts';
import { inspect, since } from './inspect.ts';
import { listMethods } from './methods.ts';
import { promptAgent } from './prompt.ts';
import { failed, succeeded, type ToolResult } from './result.ts';
import { describeSkill } from './skill.ts';
import { runOperation, type ToolContext } from './tool.ts';

type Parts = Omit<ToolContext, 'call'> & { ledger: Ledger; log: Log };

const HANDLERS = { methods: listMethods, inspect, skill: describeSkill, call: callMethod, since, prompt: promptAgent };

/** Runs one tool. It throws only when the service is stopping: any other failure is a result. */
export async function runTool(
  { ledger, log, ...parts }: Parts,
  name: string,
  given: Record<string, unknown>,
  call: Call,
): Promise<ToolResult> {
  let receipt: ReceiptNotice | undefined;
  const onReceipt = (noted: ReceiptNotice) => {
    receipt ??= noted;
  };
  const about = () => receipt && { receipt_id: receipt.id, idempotent_replay: receipt.replayed };
  const key = String(given.idempotency_key ?? '') || (call.key ?? newId('mcp', 12));
  try {
    const input = readArguments(given);
    const fields = await dispatch({ ...parts, call: { ...call, key, onReceipt } }, name, input);
    return name === 'herdr_fs_image' ? showImage(fields) : fit(fields, about());
  } catch (thrown) {
    if (parts.stopping.aborted) {
      const hint = 'When it is back, repeat the call with this idempotency_key.';
      throw new ClankieError('service_lost', 'The service is stopping.', { hint, idempotency_key: key });
    }
    const error = toClankieError(thrown);
    if (error !== thrown) log.error({ err: thrown, tool: name }, 'a tool broke');
    return failed(error.toJSON(), receipt && { ...about(), delivery_state: ledger.find(receipt.id).delivery_state });
  }
}

function dispatch(use: ToolContext, name: string, input: Record<string, unknown>): Promise<object> {
  if (!isTool(name)) throw new ClankieError('unknown_operation', `There is no tool called "${name}".`);
  const definition = definitions[name];
  if ('operation' in definition) return runOperation(use, definition.operation, input);
  return HANDLERS[definition.handler](use, parseInput<unknown>(definition.input, input) as never);
}

/** Models send null for what they mean to leave out, and an object where JSON text was asked for. */
function readArguments(given: Record<string, unknown>): Record<string, unknown> {
  const { idempotency_key: key, ...input } = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null),
  );
  if (key !== undefined && typeof key !== 'string') throw new ClankieError('invalid_input', 'A key is a string.');
  if (typeof input.params === 'object') input.params = JSON.stringify(input.params);
  return input;
}

function showImage(fields: object): ToolResult {
  const { data, ...rest } = fields as { data: string; mime_type: string };
  return succeeded(rest, { type: 'image', data, mimeType: rest.mime_type });
}

function fit(fields: object, receipt: object | undefined): ToolResult {
  const result = succeeded({ ...fields, ...receipt });
  const [block] = result.content;
  if (block?.type !== 'text' || Buffer.byteLength(block.text) <= limits.mcpResultBytes) return result;
  const message = `The result is longer than ${limits.mcpResultBytes} bytes.`;
  // A change that was made must not read as one that failed.
  if (receipt) return succeeded({ ...receipt, warnings: [`${message} It is left out.`] });
  throw new ClankieError('limit_exceeded', message, { hint: 'Ask for less at a time.' });
}
