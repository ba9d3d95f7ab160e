import type { BrowserCall, NativeRequest, NativeResponse } from '../src/client/native.ts';
import type { Input, Output } from '../src/client/types.ts';
import { ClankieError } from '../src/core/errors.ts';
import { limits } from '../src/core/limits.ts';

type PortOptions<State> = { connect(): chrome.runtime.Port; onState(state: State): void; onBreak(why?: string): void };

/** Calls and pushed states over a port: from a tab or the popup to the worker, and from the worker to the host. */
export class PortClient<State> {
  readonly #options: PortOptions<State>;
  readonly #waiting = new Map<number, (answer: Omit<NativeResponse, 'id'>) => void>();
  #port: chrome.runtime.Port | undefined;
  #count = 0;

  constructor(options: PortOptions<State>) {
    this.#options = options;
  }

  open(): chrome.runtime.Port {
    if (this.#port) return this.#port;
    const port = this.#options.connect();
    port.onMessage.addListener((message: NativeResponse | { state: State }) => {
      if ('state' in message) this.#options.onState(message.state);
      else if (message.id !== null) this.#waiting.get(message.id)?.(message);
    });
    port.onDisconnect.addListener(() => {
      const why = chrome.runtime.lastError?.message;
      this.close();
      this.#options.onBreak(why);
    });
    this.#port = port;
    return port;
  }

  close(): void {
    this.#port?.disconnect();
    this.#port = undefined;
    const error = new ClankieError('service_lost', 'The connection to Clankie broke.').toJSON();
    for (const settle of [...this.#waiting.values()]) settle({ error });
  }

  call<N extends BrowserCall>(name: N, input: Input<N>): Promise<Output<N>> {
    const id = ++this.#count;
    return new Promise((resolve, reject) => {
      this.open().postMessage({ id, name, input } satisfies NativeRequest);
      const settle = ({ result, error }: Omit<NativeResponse, 'id'>) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        if (error) reject(ClankieError.from(error));
        else resolve(result as Output<N>);
      };
      const onTimeout = () =>
        settle({ error: new ClankieError('service_unresponsive', 'Clankie did not answer.').toJSON() });
      const timer = setTimeout(onTimeout, limits.chatCallSeconds * 1000);
      this.#waiting.set(id, settle);
    });
  }
}
