import { ClankieError } from '../core/errors.ts';
import { LineSplitter } from '../core/lines.ts';
import type { CallName, Input, Output, WatchName } from './types.ts';

type Options = { key?: string; signal?: AbortSignal };

/** The same operations over `fetch`, for a browser. Any failure to get an answer is `service_lost`. */
export class WebClient {
  readonly #origin: string;
  readonly #token: () => string | undefined;

  constructor(origin: string, token: () => string | undefined) {
    this.#origin = origin;
    this.#token = token;
  }

  async call<N extends CallName>(name: N, input: Input<N>, options: Options = {}): Promise<Output<N>> {
    return (await this.#send(`/v1/${name}`, input, options)).json().catch(throwLost);
  }

  /** Exchanges a pairing code for a token, which is null if the current token is still valid. */
  async pair(code: string): Promise<{ token: string | null }> {
    return (await this.#send('/pair', { code }, {})).json().catch(throwLost);
  }

  /** `onBytes` reports progress within an item, which can take long on a slow link. */
  async *watch<N extends WatchName>(
    name: N,
    input: Input<N>,
    { signal, onBytes }: { signal: AbortSignal; onBytes?(): void },
  ): AsyncGenerator<Output<N>> {
    const { body } = await this.#send(`/v1/${name}`, input, { signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader() ?? throwLost();
    const splitter = new LineSplitter();
    for (;;) {
      const { value } = await reader.read().catch(throwLost);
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
    const response = await fetch(this.#origin + path, request).catch(throwLost);
    if (response.ok) return response;
    // A proxy's own error page, for a stopped service or a large request, is not JSON.
    const { error } = await response.json().catch(() => ({}));
    // During a switch the call was not started, so it is retried like a lost connection.
    if (error?.code === 'service_switching') return throwLost();
    if (error?.code) throw ClankieError.from(error);
    if (response.status !== 413) return throwLost();
    throw new ClankieError('limit_exceeded', 'The proxy in front of Clankie refuses a request of this size.');
  }
}

function throwLost(): never {
  throw new ClankieError('service_lost', 'Clankie cannot be reached.', { hint: 'Check the connection.' });
}
