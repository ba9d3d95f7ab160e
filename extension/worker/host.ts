import type { ServiceState } from '../../src/client/native.ts';
import { backoffDelay } from '../../src/core/backoff.ts';
import { NATIVE_HOST } from '../../src/core/chats.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { PortClient } from '../port-client.ts';

const RETRY_MS = { first: 1000, longest: 30_000 };
// A reload should not cost a new process.
const LINGER_MS = 20_000;

/** The one connection to the native host, which is kept for as long as a tab or the popup is there. */
export class NativeHost {
  /** Unknown until the host has spoken. */
  state: ServiceState | undefined;
  readonly port: PortClient<ServiceState>;
  #retries = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isWanted = false;

  constructor(onChange: () => void) {
    this.port = new PortClient<ServiceState>({
      connect: () => chrome.runtime.connectNative(NATIVE_HOST),
      onState: (state) => {
        [this.state, this.#retries] = [state, 0];
        onChange();
      },
      onBreak: (why = 'Its host has ended.') => {
        const hint = 'Run `clankie extension install`.';
        const problem = new ClankieError('service_lost', `The browser cannot reach Clankie. ${why}`, { hint }).toJSON();
        this.state = { chats: [], problem };
        onChange();
        if (this.#isWanted) this.#later(backoffDelay(this.#retries, RETRY_MS), () => this.port.open());
        this.#retries++;
      },
    });
  }

  want(isWanted: boolean): void {
    this.#isWanted = isWanted;
    if (isWanted) {
      clearTimeout(this.#timer);
      this.port.open();
      return;
    }
    this.#later(LINGER_MS, () => {
      this.port.close();
      this.state = undefined;
    });
  }

  #later(ms: number, act: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, ms);
  }
}
