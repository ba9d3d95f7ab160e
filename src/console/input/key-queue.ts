/** `isBlind` marks a key that was typed during a wait, before its owner could see where it would go. */
export type Keystroke = { data: string; isTypedAhead: boolean };

/** Hands keys on in order. Several can come in one read, and each must find what the one before it opened. */
export class KeyQueue {
  readonly #take: (key: Keystroke) => void;
  #ready: Keystroke[] = [];
  #kept: Keystroke[] = [];
  #pause: NodeJS.Immediate | undefined;

  constructor(take: (key: Keystroke) => void) {
    this.#take = take;
  }

  add(data: string): void {
    this.#ready.push({ data, isTypedAhead: false });
    this.#handOn();
  }

  /** Sets a key aside until the end of the next pause. */
  keep(data: string): void {
    this.#kept.push({ data, isTypedAhead: true });
  }

  forgetKept(): void {
    this.#kept = [];
  }

  /** Hands on nothing until the promises that have just been resolved have run. */
  pause(): void {
    clearImmediate(this.#pause);
    this.#pause = setImmediate(() => {
      this.#pause = undefined;
      this.#ready = this.#kept.splice(0).concat(this.#ready);
      this.#handOn();
    });
  }

  #handOn(): void {
    while (!this.#pause) {
      const key = this.#ready.shift();
      if (!key) return;
      this.#take(key);
    }
  }
}
