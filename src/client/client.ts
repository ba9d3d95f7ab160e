import type { IncomingMessage } from 'node:http';
import { CALLER_HEADER, CALLER_VARIABLE } from '../core/callers.ts';
import { ClankieError, hasCode } from '../core/errors.ts';
import { isSuperseded } from '../core/generation.ts';
import { limits } from '../core/limits.ts';
import { readLines } from '../core/lines.ts';
import type { Places } from '../core/places.ts';
import { isAllowedDuringSwitch, sendAfterSwitch } from '../core/switching.ts';
import { explainConnectionError, post } from './transport.ts';
import type { BridgedRequest, CallName, Input, Output, ToolResult, WatchName } from './types.ts';

const DEFAULT_WAIT_MS = (limits.herdrHistorySeconds + 15) * 1000;
const LONGEST_LINE = 256_000_000;

/**
 * `key` makes a change safe to resend. `waitMs` limits the service's silence, and 0 means no limit. `switchWaitMs`
 * limits the wait for a switch of generations.
 */
type CallOptions = { key?: string; signal?: AbortSignal; waitMs?: number; switchWaitMs?: number };

/** Calls the service over its socket. Every failure is a ClankieError, unless the signal aborted. */
export class Client {
  /** The service's version, once it has answered. */
  serviceVersion: string | undefined;
  readonly #places: Places;
  readonly #headers: Record<string, string>;

  constructor(places: Places, headers: Record<string, string> = {}) {
    this.#places = places;
    this.#headers = headers;
  }

  call<N extends CallName>(name: N, input: Input<N>, options: CallOptions = {}): Promise<Output<N>> {
    return this.#exchange(`/v1/${name}`, input, { waitMs: DEFAULT_WAIT_MS, ...options });
  }

  /**
   * Runs one MCP tool, whose own failure is a result. A result from a replaced generation is dropped, as it may be a
   * wait that was cut short. A retry with the same key reaches the active generation.
   */
  bridge(request: BridgedRequest, options: CallOptions): Promise<ToolResult> {
    const waitMs = DEFAULT_WAIT_MS + limits.execSeconds * 1000;
    return this.#exchange('/bridge', request, { waitMs, ...options }, true);
  }

  /** Forwards Linear's webhook unchanged, and returns the response whatever its status. */
  async webhook(input: Buffer, signature: string, signal: AbortSignal): Promise<{ status: number; body: string }> {
    const headers = { 'content-type': 'application/json', 'linear-signature': signature };
    try {
      const request = { path: '/hooks/linear', input, headers, signal, idleMs: DEFAULT_WAIT_MS };
      const response = await post(this.#places, request);
      return { status: response.statusCode ?? 500, body: JSON.stringify(await readJson(response)) };
    } catch (error) {
      throw explainConnectionError(error, this.#places);
    }
  }

  async *watch<N extends WatchName>(name: N, input: Input<N>, signal?: AbortSignal): AsyncGenerator<Output<N>> {
    try {
      const response = await this.#send(`/v1/${name}`, input, { signal, waitMs: DEFAULT_WAIT_MS });
      response.socket?.setTimeout(0);
      for await (const line of readLines(response, LONGEST_LINE)) {
        const item = JSON.parse(line);
        if (item.error && Object.keys(item).length === 1) throw ClankieError.from(item.error);
        yield item;
      }
    } catch (error) {
      if (!signal?.aborted) throw explainConnectionError(error, this.#places);
    }
  }

  async #exchange(path: string, input: unknown, options: CallOptions, rejectsSuperseded = false) {
    try {
      const response = await this.#send(path, input, options);
      const reply = await readJson(response);
      const generation = response.headers['clankie-generation']?.toString();
      if (!rejectsSuperseded || !generation || !isSuperseded(this.#places, generation)) return reply;
      throw new ClankieError('service_lost', `Generation ${generation} was replaced before it had answered.`);
    } catch (error) {
      throw explainConnectionError(error, this.#places);
    }
  }

  #send(path: string, input: unknown, options: CallOptions): Promise<IncomingMessage> {
    const send = () => this.#sendNow(path, input, options);
    if (isAllowedDuringSwitch(path.replace('/v1/', ''))) return send();
    return sendAfterSwitch(this.#places, send, options.signal, options.switchWaitMs);
  }

  async #sendNow(path: string, input: unknown, { key, signal, waitMs = 0 }: CallOptions): Promise<IncomingMessage> {
    const turn = process.env[CALLER_VARIABLE];
    const headers = {
      ...this.#headers,
      'content-type': 'application/json',
      ...(key !== undefined && { 'idempotency-key': encodeURIComponent(key.toWellFormed()) }),
      ...(turn && { [CALLER_HEADER]: encodeURIComponent(turn) }),
    };
    const response = await post(this.#places, { path, input, headers, signal, idleMs: waitMs });
    this.serviceVersion = response.headers['clankie-version']?.toString();
    if (response.statusCode !== 200) throw ClankieError.from((await readJson(response)).error);
    return response;
  }
}

/** Whether to retry later, with the same key. */
export const isServiceUnavailable = (error: unknown): boolean =>
  hasCode(error, 'service_not_running', 'service_lost', 'service_switching');

/** The pane that this process sits in, for the service to compare with its binding. */
export function readSeat(): Input<'turn.start'>['seat'] {
  const { HERDR_SOCKET_PATH: socket, HERDR_PANE_ID: pane_id } = process.env;
  return socket && pane_id ? { socket, pane_id } : undefined;
}

async function readJson(response: IncomingMessage) {
  const chunks: Buffer[] = [];
  for await (const chunk of response) chunks.push(chunk);
  return JSON.parse(Buffer.concat(chunks).toString());
}
