import { ClankieError, messageOf } from '../../core/errors.ts';
import { parseInput } from '../../core/input.ts';
import { oneLine } from '../../core/text.ts';
import { classifyMethod, PROMPT } from '../../herdr/methods.ts';
import { capWait } from '../../herdr/passthrough.ts';
import { callOperation, METHOD_PREFIX } from './call-operation.ts';
import { type ToolInput, toolInputs } from './inputs.ts';
import { promptAgent } from './prompt.ts';
import { runOperation, type ToolContext } from './tool.ts';

/** `herdr_call`. Every path goes through the dispatcher, so no grant or receipt can be skipped. */
export async function callMethod(context: ToolContext, { method, params: text }: ToolInput<'call'>): Promise<object> {
  const params = parseParams(text);
  if (method.startsWith(METHOD_PREFIX)) return callOperation(context, method.slice(METHOD_PREFIX.length), params);
  if (method !== PROMPT) return runOperation(context, `herdr.${classifyMethod(method)}`, { method, params });
  const { given, warnings } = boundWait(dropNulls(params));
  return { result: await promptAgent(context, parseInput(toolInputs.prompt, given, 'invalid_params')), warnings };
}

function boundWait(given: { wait?: { timeout_ms?: unknown } }) {
  if (typeof given.wait?.timeout_ms !== 'number') return { given, warnings: [] };
  const { ms, warnings } = capWait(given.wait.timeout_ms);
  return { given: { ...given, wait: { ...given.wait, timeout_ms: ms } }, warnings };
}

function parseParams(text = ''): Record<string, unknown> {
  let params: unknown;
  try {
    params = text.trim() === '' ? {} : JSON.parse(text);
  } catch (error) {
    throw new ClankieError('invalid_params', `params is not JSON: ${oneLine(messageOf(error), 200)}`);
  }
  if (params && typeof params === 'object' && !Array.isArray(params)) return params as Record<string, unknown>;
  throw new ClankieError('invalid_params', 'params must be a JSON object.');
}

// In herdr's schema, null means "not given".
const dropNulls = (params: object): object => JSON.parse(JSON.stringify(params), (_, value) => value ?? undefined);
