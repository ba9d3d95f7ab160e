import { statSync } from 'node:fs';
import { watch } from 'chokidar';
import type { Failure } from '../core/errors.ts';
import { Topic } from '../core/topic.ts';
import { diffSettings } from './read.ts';
import { changedKeys, RESTART_KEYS, type SettingKey, type Settings } from './schema.ts';

/** `keys` are those that this edit changed. */
export type SettingsChange = { keys: SettingKey[]; isRestartNeeded: boolean; error: Failure | null };

/** The service's settings, kept up to date with the file. While the file is broken, the last good ones stay in force. */
export class LiveSettings {
  /** Changed in place, so read a key when it is needed, and keep no copy. */
  readonly current: Settings;
  readonly changed = new Topic<SettingsChange>();
  readonly #path: string;
  #saved: Settings;
  #error: Failure | null = null;
  #version: string | undefined;

  constructor(path: string, initial: Settings) {
    this.#path = path;
    this.current = { ...initial };
    this.#saved = initial;
  }

  /** Call before each request, so that a request which follows a write does not race the watcher. */
  reloadIfChanged(): void {
    const version = this.#readVersion();
    if (version && version !== this.#version) this.#load();
  }

  /** Gives the function that stops watching. */
  watch(onError: (error: unknown) => void): () => Promise<void> {
    // Editors write in several steps, so wait for the last.
    const awaitWriteFinish = { stabilityThreshold: 100, pollInterval: 25 };
    const watcher = watch(this.#path, { ignoreInitial: true, awaitWriteFinish });
    const load = () => {
      try {
        this.#load();
      } catch (error) {
        onError(error);
      }
    };
    watcher.on('all', load).on('ready', load).on('error', onError);
    return () => watcher.close();
  }

  /** Undefined for an empty or missing file, as in the middle of a save. If that lasts, the watcher loads it. */
  #readVersion(): string | undefined {
    try {
      const { ino, size, ctimeMs } = statSync(this.#path);
      return size > 0 ? `${ino} ${size} ${ctimeMs}` : undefined;
    } catch {
      return undefined;
    }
  }

  #load(): void {
    this.#version = this.#readVersion();
    const { saved, changed: keys, error } = diffSettings(this.#path, this.#saved);
    if (keys.length === 0 && error?.message === this.#error?.message) return;
    [this.#saved, this.#error] = [saved, error];
    for (const key of keys) if (!RESTART_KEYS.includes(key)) Object.assign(this.current, { [key]: saved[key] });
    this.changed.publish({ keys, isRestartNeeded: changedKeys(this.current, saved).length > 0, error });
  }
}
