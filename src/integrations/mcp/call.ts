import * as z from 'zod';
import { requireGrant } from '../../core/callers.ts';
import { ClankieError, messageOf } from '../../core/errors.ts';
import { parseInput } from '../../core/input.ts';
import { limits } from '../../core/limits.ts';
import type { Operation } from '../../core/operations.ts';
import { oneLine } from '../../core/text.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import { classifyMethod, PROMPT } from '../../herdr/methods.ts';
import { capWait } from '../../herdr/passthrough.ts';
import { type ToolInput, toolInputs } from './inputs.ts';
import { promptAgent } from './prompt.ts';
import { runOperation, type ToolContext } from './tool.ts';

export const METHOD_PREFIX = 'clankie.';

const PENDING = Symbol('still going');

/** `herdr_call`. Every path goes through the dispatcher, so no grant or receipt can be skipped. */
export async function callMethod(context: ToolContext, { method, params: text }: ToolInput<'call'>): Promise<object> {
  const params = parseParams(text);
  if (method.startsWith(METHOD_PREFIX)) return callOperation(context, method.slice(METHOD_PREFIX.length), params);
  if (method !== PROMPT) return runOperation(context, `herdr.${classifyMethod(method)}`, { method, params });
  const { given, warnings } = capPromptWait(dropNulls(params));
  return { result: await promptAgent(context, parseInput(toolInputs.prompt, given, 'invalid_params')), warnings };
}

function capPromptWait(given: { wait?: { timeout_ms?: unknown } }) {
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

/** Runs any operation, within the time that a client waits for a tool. */
async function callOperation(context: ToolContext, name: string, params: Record<string, unknown>): Promise<object> {
  if (!context.dispatcher.has(name)) {
    throw new ClankieError('invalid_params', `There is no method "${METHOD_PREFIX}${name}".`);
  }
  const operation = context.dispatcher.find(name);
  requireGrant(context.call.caller, operation.grant, name);
  parseInput(operation.input, params, 'invalid_params');
  if (operation.kind === 'stream') return sample(context, name, params);

  const { input, warnings } = capTimeout(operation, params);
  const result = await runUntilCutOff(context, name, input, operation.kind === 'change');
  if (result !== PENDING) return { result, warnings };
  if (operation.kind === 'query') {
    const message = `${METHOD_PREFIX}${name} did not answer within ${limits.mcpCallSeconds} s.`;
    throw new ClankieError('limit_exceeded', message, { hint: 'It changes nothing, so ask again.' });
  }
  const advice = 'It is still going. To wait longer, repeat this call with this idempotency_key.';
  return { result: null, pending: true, idempotency_key: context.call.key, warnings: [...warnings, advice] };
}

/** Caps the `timeout`, in seconds, of an operation that waits. */
function capTimeout({ input }: Operation, params: Record<string, unknown>) {
  if (!(input instanceof z.ZodObject && 'timeout' in input.shape)) return { input: params, warnings: [] };
  const asked = params.timeout ?? limits.mcpWaitSeconds;
  if (typeof asked !== 'number') return { input: params, warnings: [] };
  const timeout = Math.min(asked, limits.mcpLongestWaitSeconds);
  const warnings = timeout < asked ? [`timeout was cut to ${timeout} s. Call again to wait longer.`] : [];
  return { input: { ...params, timeout }, warnings };
}

function runUntilCutOff({ dispatcher, call, stopping }: ToolContext, name: string, input: unknown, isChange: boolean) {
  const left = new AbortController();
  const leave = () => left.abort();
  call.signal.addEventListener('abort', leave);
  const running = dispatcher.run(name, input, { ...call, signal: AbortSignal.any([left.signal, stopping]) });
  const ended = new AbortController();
  const cutOff = sleep(limits.mcpCallSeconds * 1000, ended.signal).then(() => {
    // The caller is told that the change continues, so the end of this request must not abort it.
    if (isChange && !ended.signal.aborted) call.signal.removeEventListener('abort', leave);
    return PENDING;
  });
  return Promise.race([running, cutOff]).finally(() => ended.abort());
}

/** Collects a stream's first items, within a short time and a size limit. */
async function sample({ dispatcher, call }: ToolContext, name: string, params: object): Promise<object> {
  const items: unknown[] = [];
  const full = new AbortController();
  let bytes = 0;
  const stop = AbortSignal.any([call.signal, full.signal]);
  const ended = await withDeadline(limits.mcpStreamSeconds * 1000, stop, async (signal) => {
    await dispatcher.run(name, params, { ...call, signal }, async (item) => {
      bytes += Buffer.byteLength(JSON.stringify(item));
      if (bytes > limits.mcpResultBytes / 2 && items.length > 0) full.abort();
      else items.push(item);
    });
    return !signal.aborted;
  });
  return { result: { items, ended }, warnings: ended ? [] : ['This is a stream, and only its start was read.'] };
}
