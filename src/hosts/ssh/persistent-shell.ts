import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { startActiveTimeout } from '../../core/waiting.ts';
import { StreamMarkers } from './script.ts';

/** `output` is stdout and stderr together. */
export type ScriptResult = { exitCode: number; output: Buffer };

type Waiting = { resolve(answer: ScriptResult): void; reject(error: unknown): void };

/** Runs short scripts in order in one `sh`. Each costs a round trip, and none of sshd's ten sessions. */
export class PersistentShell {
  readonly #markers = new StreamMarkers();
  readonly #waiting: Waiting[] = [];
  readonly #write: (text: string) => void;
  readonly #onStuck: (why?: string) => void;
  #chunks: Buffer[] = [];
  #size = 0;
  #cancelTimeout: (() => void) | undefined;

  constructor(write: (text: string) => void, onStuck: (why?: string) => void) {
    this.#write = write;
    this.#onStuck = onStuck;
  }

  readonly onOutput = this.#markers.split(
    (data) => {
      this.#chunks.push(data);
      this.#size += data.length;
      if (this.#size > limits.machineReplyBytes)
        this.#onStuck(`one answer was longer than ${limits.machineReplyBytes} bytes`);
      else if (this.#cancelTimeout) this.#resetTimeout();
    },
    (word) => {
      this.#waiting.shift()?.resolve({ exitCode: Number(word), output: Buffer.concat(this.#chunks) });
      [this.#chunks, this.#size] = [[], 0];
      this.#resetTimeout();
    },
  );

  /** Resolves with all that the login printed. The caller sets the deadline. */
  waitForLogin(): Promise<ScriptResult> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#write(`${this.#markers.print('0')}\n`);
    });
  }

  run(script: string): Promise<ScriptResult> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.length >= limits.machineQueue)
        throw new ClankieError('limit_exceeded', `${limits.machineQueue} reads are waiting for the machine already.`);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#resetTimeout();
      this.#write(`(${script}\n) </dev/null 2>&1; ${this.#markers.print('$?')}\n`);
    });
  }

  fail(error: unknown): void {
    for (const { reject } of this.#waiting.splice(0)) reject(error);
    [this.#chunks, this.#size] = [[], 0];
    this.#resetTimeout();
  }

  #resetTimeout(): void {
    this.#cancelTimeout?.();
    const isWaiting = this.#waiting.length > 0;
    this.#cancelTimeout = isWaiting
      ? startActiveTimeout(limits.machineSilenceSeconds * 1000, this.#onStuck)
      : undefined;
  }
}
