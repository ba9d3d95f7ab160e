import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { parseInput } from '../core/input.ts';
import { limits } from '../core/limits.ts';
import { oneLine } from '../core/text.ts';
import { withDeadline } from '../core/waiting.ts';
import type { Herdr } from './client.ts';
import { classifyMethod, GRANT_OF, PROMPT, SUBSCRIBE, WAIT_METHODS } from './methods.ts';
import { readApi } from './schema.ts';
import { hadNoEffect, request, subscribe } from './socket.ts';

const SCHEMA_CACHE_MS = 60_000;

type Params = Record<string, unknown>;
type Send = (signal?: AbortSignal) => Promise<{ result: unknown; warnings: string[] }>;

export type PassthroughHost = { printSchema(): Promise<string>; isFolder(path: string): Promise<boolean> };

export type Passthrough = ReturnType<typeof createPassthrough>;

/** Any of herdr's methods, checked against the schema that the installed herdr gives. */
export function createPassthrough(herdr: Herdr, host: PassthroughHost) {
  let cached: { at: number; api: ReturnType<typeof loadApi> } | undefined;

  async function list(refresh: boolean) {
    const { methods, warnings } = await getApi(refresh);
    const describe = ([method, schema]: [string, Params]) => {
      const kind = method === PROMPT ? 'arrange' : classifyMethod(method);
      return { method, grant: GRANT_OF[kind], changes: kind !== 'read', schema };
    };
    return { methods: [...methods].map(describe), warnings };
  }

  /** Checks the parameters, and returns the function that sends. A change's error says whether it may have happened. */
  async function prepare(method: string, given: Params): Promise<Send> {
    const api = await getApi(false);
    const schema = api.methods.get(method);
    if (!schema) throw new ClankieError('invalid_params', `herdr has no method "${oneLine(method, 100)}".`);
    parseInput(z.fromJSONSchema(schema), given, 'invalid_params');
    await refuseMisreadParams(given, host);
    const warnings = [...api.warnings];
    const params = { ...given };
    let seconds: number = limits.herdrHistorySeconds;
    const isWait = WAIT_METHODS.includes(method);
    const wait = isWait ? capWait(Number(given.timeout_ms ?? limits.mcpWaitSeconds * 1000)) : undefined;
    if (wait) {
      warnings.push(...wait.warnings);
      params.timeout_ms = wait.ms;
      seconds = wait.ms / 1000 + limits.herdrCallSeconds;
    }
    if (method === SUBSCRIBE) {
      warnings.push('Only the start of this stream was read, and herdr may replay old events. Prefer herdr_since.');
    }
    return async (signal = new AbortController().signal) => {
      try {
        const sending =
          method === SUBSCRIBE ? sample(params, signal) : request(herdr.socket, method, params, seconds, signal);
        return { result: await sending, warnings };
      } catch (thrown) {
        const error = toClankieError(thrown);
        throw addHint(classifyMethod(method) === 'read' ? error : markUncertain(error, method), wait?.warnings);
      }
    };
  }

  function sample(params: Params, parent: AbortSignal) {
    return withDeadline(limits.mcpStreamSeconds * 1000, parent, async (signal) => {
      const events: object[] = [];
      let bytes = 0;
      for await (const line of subscribe(herdr.socket, SUBSCRIBE, params, signal)) {
        if (!line.event) continue;
        bytes += Buffer.byteLength(JSON.stringify(line));
        if (bytes > limits.mcpResultBytes / 2 && events.length > 0) break;
        events.push(line);
      }
      return { events };
    });
  }

  function getApi(refresh: boolean) {
    if (refresh || !cached || Date.now() - cached.at > SCHEMA_CACHE_MS) {
      const entry = { at: Date.now(), api: loadApi() };
      entry.api.catch(() => {
        entry.at = 0;
      });
      cached = entry;
    }
    return cached.api;
  }

  async function loadApi() {
    const [text, server] = await Promise.all([host.printSchema(), herdr.version().catch(() => undefined)]);
    const api = readApi(text);
    const differs = server?.protocol && api.protocol && server.protocol !== api.protocol;
    const warning = 'The herdr that runs is not the one installed, whose schema this is. It may ignore a parameter.';
    return { ...api, warnings: differs ? [warning] : [] };
  }

  return { list, prepare };
}

/** Limits `timeout_ms` to the time for which a client can be kept waiting. */
export function capWait(askedMs: number): { ms: number; warnings: string[] } {
  const ms = Math.min(askedMs, limits.mcpLongestWaitSeconds * 1000);
  return { ms, warnings: ms < askedMs ? [`timeout_ms was cut to ${ms}.`] : [] };
}

/** Refuses parameters that herdr would accept and then misinterpret. */
async function refuseMisreadParams(params: Params, host: PassthroughHost): Promise<void> {
  const refuse = (message: string) => {
    throw new ClankieError('invalid_params', message, { hint: 'Correct it and call again. Nothing was sent.' });
  };
  const folders = new Set<string>();
  const text = JSON.stringify(params, (key, value) => {
    if (typeof value !== 'string') return value;
    if (/(workspace|tab|pane)_id$/.test(key) && /^\d+([:-]\d+)?$/.test(value)) {
      refuse(`${key}: herdr would take "${value}" for a position. Give an id from herdr_inspect.`);
    }
    if (key === 'cwd') folders.add(value);
    return value;
  });
  // herdr closes the connection on a longer line, and says nothing.
  if (Buffer.byteLength(text) > limits.herdrRequestBytes) {
    refuse(`herdr takes ${limits.herdrRequestBytes} bytes of parameters at most.`);
  }
  for (const path of folders) {
    if (!isAbsolute(path) || !(await host.isFolder(path)))
      refuse(`cwd: "${oneLine(path, 200)}" is not the absolute path of a folder.`);
  }
}

function markUncertain(error: ClankieError, method: string): ClankieError {
  if (hadNoEffect(error)) return error;
  return new ClankieError('delivery_unknown', `herdr may or may not have done ${method}. ${error.message}`);
}

/** herdr refused this call but is healthy, so the default hint would mislead. */
function addHint(error: ClankieError, warnings: string[] = []): ClankieError {
  const { herdr_code } = error.details;
  if (!herdr_code) return error;
  const hint =
    herdr_code === 'timeout'
      ? [...warnings, 'Call again to wait longer.'].join(' ')
      : 'Look at how things stand, and correct the call.';
  return ClankieError.from({ ...error.toJSON(), hint });
}
