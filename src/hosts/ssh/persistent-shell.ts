import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { startActiveTimeout } from '../../core/waiting.ts';
import { StreamMarkers } from './script.ts';

/** `output` is stdout and stderr together. */
export type ScriptResult = { exitCode: number; output: Buffer };

type Waiting = { resolve(answer: ScriptResult): void; reject(error: unknown): void };

/** Short scripts, answered in order by one `sh`. Each costs a round trip, and none of sshd's ten sessions. */
export class PersistentShell {
  readonly #marks = new StreamMarkers();
  readonly #waiting: Waiting[] = [];
  readonly #write: (text: string) => void;
  readonly #onStuck: (why?: string) => void;
  #pieces: Buffer[] = [];
  #size = 0;
  #stopPatience: (() => void) | undefined;

  constructor(write: (text: string) => void, onStuck: (why?: string) => void) {
    this.#write = write;
    this.#onStuck = onStuck;
  }

  /** Takes what the shell prints. */
  readonly onOutput = this.#marks.split(
    (data) => {
      this.#pieces.push(data);
      this.#size += data.length;
      if (this.#size > limits.machineReplyBytes)
        this.#onStuck(`one answer was longer than ${limits.machineReplyBytes} bytes`);
      else if (this.#stopPatience) this.#expectMore();
    },
    (word) => {
      this.#waiting.shift()?.resolve({ exitCode: Number(word), output: Buffer.concat(this.#pieces) });
      [this.#pieces, this.#size] = [[], 0];
      this.#expectMore();
    },
  );

  /** The first answer is all that the login printed. It has no deadline of its own. */
  waitForLogin(): Promise<ScriptResult> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#write(`${this.#marks.print('0')}\n`);
    });
  }

  run(script: string): Promise<ScriptResult> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.length >= limits.machineQueue)
        throw new ClankieError('limit_exceeded', `${limits.machineQueue} reads are waiting for the machine already.`);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#expectMore();
      this.#write(`(${script}\n) </dev/null 2>&1; ${this.#marks.print('$?')}\n`);
    });
  }

  fail(error: unknown): void {
    for (const { reject } of this.#waiting.splice(0)) reject(error);
    [this.#pieces, this.#size] = [[], 0];
    this.#expectMore();
  }

  #expectMore(): void {
    this.#stopPatience?.();
    const isWaiting = this.#waiting.length > 0;
    this.#stopPatience = isWaiting ? startActiveTimeout(limits.machineSilenceSeconds * 1000, this.#onStuck) : undefined;
  }
}
