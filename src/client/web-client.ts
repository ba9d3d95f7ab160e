import { ClankieError } from '../core/errors.ts';
import { LineSplitter } from '../core/lines.ts';
import type { CallName, Input, Output, WatchName } from './types.ts';

type Options = { key?: string; signal?: AbortSignal };

/** The client for a browser: the same operations over `fetch`. Whatever keeps an answer from coming is `service_lost`. */
export class WebClient {
  readonly #origin: string;
  readonly #token: () => string | undefined;

  constructor(origin: string, token: () => string | undefined) {
    this.#origin = origin;
    this.#token = token;
  }

  async call<N extends CallName>(name: N, input: Input<N>, options: Options = {}): Promise<Output<N>> {
    return (await this.#send(`/v1/${name}`, input, options)).json().catch(lose);
  }

  /** Trades a pairing code for a token, which is null if the present one still serves. */
  async pair(code: string): Promise<{ token: string | null }> {
    return (await this.#send('/pair', { code }, {})).json().catch(lose);
  }

  /** Gives the items of a stream. `onBytes` hears of progress within an item, which on a slow link can take long. */
  async *watch<N extends WatchName>(
    name: N,
    input: Input<N>,
    { signal, onBytes }: { signal: AbortSignal; onBytes?(): void },
  ): AsyncGenerator<Output<N>> {
    const { body } = await this.#send(`/v1/${name}`, input, { signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader() ?? lose();
    const splitter = new LineSplitter();
    for (;;) {
      const { value } = await reader.read().catch(lose);
      if (value === undefined) return;
      onBytes?.();
      for (const item of splitter.take(value).map((line) => JSON.parse(line))) {
        if (item.error && Object.keys(item).length === 1) throw ClankieError.from(item.error);
        yield item;
      }
    }
  }

  async #send(path: string, input: unknown, { key, signal }: Options): Promise<Response> {
    const token = this.#token();
    const headers = {
      'content-type': 'application/json',
      ...(token && { authorization: `Bearer ${token}` }),
      ...(key && { 'idempotency-key': encodeURIComponent(key) }),
    };
    const request = { method: 'POST', headers, body: JSON.stringify(input), signal };
    const response = await fetch(this.#origin + path, request).catch(lose);
    if (response.ok) return response;
    // A proxy answers in its own words when the service is away, or when it finds a request too large.
    const { error } = await response.json().catch(() => ({}));
    // A switch of generations began nothing and is soon over, so it is tried again as a lost connection is.
    if (error?.code === 'service_switching') return lose();
    if (error?.code) throw ClankieError.from(error);
    if (response.status !== 413) return lose();
    throw new ClankieError('limit_exceeded', 'The proxy in front of Clankie refuses a request of this size.');
  }
}

function lose(): never {
  throw new ClankieError('service_lost', 'Clankie cannot be reached.', { hint: 'Check the connection.' });
}
