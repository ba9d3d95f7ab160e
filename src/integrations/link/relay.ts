import type { Client } from '../../client/client.ts';
import { ClankieError, codeOf, type Failure, hasCode, toClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { sleep } from '../../core/waiting.ts';
import {
  type Connector,
  documentOf,
  type LinkRequest,
  type LinkRequests,
  type LinkResponses,
  type RelayedResult,
  type ToEdge,
  type Unanswered,
} from '../edge/protocol.ts';

// Linear waits five seconds for its answer.
const HOOK_HOLD_SECONDS = 4;

type Service = Pick<Client, 'bridge' | 'webhook'>;
type Running = { slot: string | undefined; abort: AbortController; done: Promise<ToEdge['answer']> };

/** Passes the Edge's requests to the service. A change outlives its socket, and its result is kept. */
export class Relay {
  readonly #service: Service;
  readonly #running = new Map<string, Running>();
  readonly #results = new Map<string, RelayedResult>();

  constructor(service: Service) {
    this.#service = service;
  }

  get isIdle(): boolean {
    return this.#running.size === 0;
  }

  /** Never throws. */
  answer(question: LinkRequest): Promise<ToEdge['answer']> {
    const abort = new AbortController();
    const slot = question.kind === 'call' && question.key ? slotOf(question.connector, question.key) : undefined;
    const done = this.#ask(question, abort.signal).finally(() => this.#running.delete(question.id));
    this.#running.set(question.id, { slot, abort, done });
    return done;
  }

  cancel(id: string): void {
    this.#running.get(id)?.abort.abort();
  }

  /** Cancels read-only calls, whose answers can no longer be sent. */
  dropReads(): void {
    for (const { slot, abort } of this.#running.values()) if (!slot) abort.abort();
  }

  async #ask(question: LinkRequest, signal: AbortSignal): Promise<ToEdge['answer']> {
    switch (question.kind) {
      case 'call':
        return retryWhileServiceDown(() => this.#call(question, signal), limits.linkHoldSeconds, signal);
      case 'settle':
        return retryWhileServiceDown(() => this.#settle(question, signal), limits.linkHoldSeconds, signal);
      case 'hook': {
        const body = Buffer.from(question.base64, 'base64');
        const send = () => this.#service.webhook(body, question.signature, signal);
        return retryWhileServiceDown(send, HOOK_HOLD_SECONDS, signal);
      }
      default: {
        const hint = 'Upgrade Clankie on the device, and run `clankie edge link restart` there.';
        const error = new ClankieError('unknown_operation', 'The link is older than the Edge.', { hint });
        return { error: error.toJSON(), delivery_state: 'not_delivered' };
      }
    }
  }

  async #call({ connector, tool, input, key }: LinkRequests['call'], signal: AbortSignal) {
    // A key in the client's input takes precedence over `key`.
    const result = await this.#service.bridge({ tool, input, connector }, { key, signal });
    if (key) this.#keep(slotOf(connector, key), result);
    return { result };
  }

  async #settle({ connector, key }: LinkRequests['settle'], signal: AbortSignal): Promise<LinkResponses['settle']> {
    const slot = slotOf(connector, key);
    // Wait for calls with this key, which may not have reached the ledger yet.
    await Promise.all([...this.#running.values()].flatMap((each) => (each.slot === slot ? each.done : [])));
    const input = { method: 'clankie.receipt.find', params: { key } };
    const found = await this.#service.bridge({ tool: 'herdr_call', input, connector }, { signal });
    const { error, result } = documentOf(found);
    if (error) throw ClankieError.from(error as Failure);
    return { receipt: (result as LinkResponses['settle']).receipt, result: this.#results.get(slot) };
  }

  // Whether a result reached the Edge is not known here, so the last few are all kept.
  #keep(slot: string, result: RelayedResult): void {
    this.#results.delete(slot);
    this.#results.set(slot, result);
    for (const oldest of [...this.#results.keys()].slice(0, -limits.edgeOpenCalls)) this.#results.delete(oldest);
  }
}

const slotOf = ({ id }: Connector, key: string) => `${id}\n${key}`;

const RETRY_MS = 100;
// A tool's failure is a result, so these codes are thrown only for a request that was never run.
const REFUSAL_CODES = ['limit_exceeded', 'invalid_input'];

/** Whether the service is sure not to have begun the call. A refusal says so with `started: false`. */
const wasNotStarted = (error: unknown): boolean =>
  codeOf(error) === 'service_not_running' || (error instanceof ClankieError && error.details.started === false);

/** Retries a call until the service is back. `send` must always use the same key, so that it cannot run twice. */
export async function retryWhileServiceDown<T>(
  send: () => Promise<T>,
  seconds: number,
  signal: AbortSignal,
): Promise<T | Unanswered> {
  let deadline: number | undefined;
  let mayHaveStarted = false;
  for (;;) {
    try {
      return await send();
    } catch (thrown) {
      const isUntouched = wasNotStarted(thrown);
      mayHaveStarted ||= !isUntouched && !hasCode(thrown, ...REFUSAL_CODES);
      deadline ??= performance.now() + seconds * 1000;
      const isDown = isUntouched || codeOf(thrown) === 'service_lost';
      if (isDown) await sleep(RETRY_MS, signal);
      if (isDown && !signal.aborted && performance.now() < deadline) continue;
      const delivery_state = mayHaveStarted ? 'delivery_unknown' : 'not_delivered';
      return { error: toClankieError(thrown).toJSON(), delivery_state };
    }
  }
}
