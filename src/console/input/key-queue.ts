/** `isTypedAhead` marks a key typed during a wait, before the owner could see what would receive it. */
export type Keystroke = { data: string; isTypedAhead: boolean };

/** Delivers keys in order. Several can arrive in one read, and each must reach what the previous one opened. */
export class KeyQueue {
  readonly #onKey: (key: Keystroke) => void;
  #ready: Keystroke[] = [];
  #kept: Keystroke[] = [];
  #pause: NodeJS.Immediate | undefined;

  constructor(onKey: (key: Keystroke) => void) {
    this.#onKey = onKey;
  }

  add(data: string): void {
    this.#ready.push({ data, isTypedAhead: false });
    this.#deliver();
  }

  /** Holds a key until the end of the next pause. */
  keep(data: string): void {
    this.#kept.push({ data, isTypedAhead: true });
  }

  forgetKept(): void {
    this.#kept = [];
  }

  /** Delivers nothing until the promises that were just resolved have run. */
  pause(): void {
    clearImmediate(this.#pause);
    this.#pause = setImmediate(() => {
      this.#pause = undefined;
      this.#ready = this.#kept.splice(0).concat(this.#ready);
      this.#deliver();
    });
  }

  #deliver(): void {
    while (!this.#pause) {
      const key = this.#ready.shift();
      if (!key) return;
      this.#onKey(key);
    }
  }
}
