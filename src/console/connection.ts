import { Client, isServiceUnavailable } from '../client/client.ts';
import type { Fleet, Input, Output, Status, WatchName } from '../client/types.ts';
import { restartService, startService, type Warn } from '../control/lifecycle.ts';
import { readStatus } from '../control/status.ts';
import { codeOf, type Failure, toClankieError } from '../core/errors.ts';
import type { Places } from '../core/places.ts';
import { Topic } from '../core/topic.ts';
import { sleep, withDeadline } from '../core/waiting.ts';

export type ConnectionState = 'starting' | 'restarting' | 'reconnecting' | 'up' | 'down';

const RETRY_MS = 200;
const RETRY_WHILE_DOWN_MS = 1000;
// In the middle of `clankie restart` the service looks stopped.
const GRACE_MS = 3000;
const PULSE_MS = 5000;
const MOST_REVIVALS = 3;
const REVIVAL_WINDOW_MS = 60_000;

/** Keeps in touch with the service: its status and fleet while it is up, and the reason while it is not. */
export class ServiceConnection {
  readonly client: Client;
  readonly changed = new Topic();
  status: Status | undefined;
  fleet: Fleet | undefined;
  reason: Failure | undefined;
  decisions = 0;
  tasks: Output<'tasks.watch'> = { tasks: [], paused: false };
  readonly #places: Places;
  readonly #warn: Warn;
  #seen: ConnectionState = 'starting';
  #work: { state: ConnectionState; done: Promise<void> } | undefined;
  #lostAt = Number.NEGATIVE_INFINITY;
  #mayRevive = false;
  #revivals: number[] = [];

  constructor(places: Places, warn: Warn) {
    this.client = new Client(places);
    this.#places = places;
    this.#warn = warn;
  }

  get state(): ConnectionState {
    return this.#work?.state ?? this.#seen;
  }

  start(): Promise<void> {
    return this.#perform('starting', async () => (await startService(this.#places, this.#warn)).status);
  }

  restart(): Promise<void> {
    return this.#perform('restarting', () => restartService(this.#places, this.#warn));
  }

  /** Resolves when no restart is half done, since walking away from one would leave the service stopped. */
  async finishRestart(): Promise<void> {
    while (this.#work?.state === 'restarting') await this.#work.done.catch(() => {});
  }

  async untilUp(signal: AbortSignal): Promise<void> {
    while (this.state !== 'up' && !signal.aborted) await this.changed.next(signal);
  }

  /** Runs until the signal aborts. */
  async follow(signal: AbortSignal): Promise<void> {
    this.watch('events', { follow: true }, signal, ({ type }) => {
      if (type === 'settings.changed') void this.refresh();
    }).catch((error) => this.#warn(toClankieError(error).message));
    this.watch('decisions.watch', {}, signal, ({ decisions }) => {
      this.decisions = decisions.length;
      this.changed.publish();
    }).catch((error) => this.#warn(toClankieError(error).message));
    this.watch('tasks.watch', {}, signal, (tasks) => {
      this.tasks = tasks;
      this.changed.publish();
    }).catch((error) => this.#warn(toClankieError(error).message));
    while (!signal.aborted) {
      await this.#work?.done.catch(() => {});
      await this.#look(signal).catch((error) => this.#see('down', toClankieError(error).toJSON()));
      const pause = this.#seen === 'down' ? RETRY_WHILE_DOWN_MS : RETRY_MS;
      await withDeadline(pause, signal, (scope) => this.changed.next(scope));
    }
  }

  /** Reads a stream, and opens it again whenever the service is back. Throws if the service refuses it. */
  async watch<N extends WatchName>(name: N, input: Input<N>, signal: AbortSignal, take: (item: Output<N>) => void) {
    while (!signal.aborted) {
      await this.untilUp(signal);
      try {
        for await (const item of this.client.watch(name, input, signal)) if (!signal.aborted) take(item);
      } catch (error) {
        if (!isTransient(error)) throw error;
      }
      await sleep(RETRY_MS, signal);
    }
  }

  async refresh(): Promise<void> {
    const status = await this.client.call('status', {}).catch(() => undefined);
    if (!status || status.pid !== this.status?.pid) return;
    this.status = status;
    this.changed.publish();
  }

  async #look(signal: AbortSignal): Promise<void> {
    const status = await readStatus(this.#places);
    if (this.#work || signal.aborted) return;
    this.status = status;
    if (!status.running) return this.#miss(status);
    this.#mayRevive = true;
    const watching = new AbortController();
    const scope = AbortSignal.any([signal, watching.signal]);
    void this.#untilHung(scope).then(() => watching.abort());
    try {
      for await (const fleet of this.client.watch('fleet.watch', {}, scope)) {
        this.fleet = fleet;
        this.#see('up');
      }
    } catch (error) {
      if (!isTransient(error)) throw error;
    } finally {
      watching.abort();
    }
    this.#lostAt = performance.now();
    if (!signal.aborted) this.#see('reconnecting');
  }

  // A frozen service keeps its streams open, and its last word on the fleet would pass for the present.
  async #untilHung(signal: AbortSignal): Promise<void> {
    for (await sleep(PULSE_MS, signal); !signal.aborted; await sleep(PULSE_MS, signal)) {
      const failure = await this.client.call('status', {}, { waitMs: PULSE_MS, signal }).then(() => undefined, codeOf);
      if (failure === 'service_unresponsive') return;
    }
  }

  #miss({ reason, pid, supervisor }: Status): void {
    const hasCrashed = reason?.code === 'service_lost';
    if (hasCrashed && !supervisor && this.#revive()) return;
    const isInBetween = pid !== null && reason?.code === 'service_not_running';
    if (isInBetween || performance.now() - this.#lostAt < GRACE_MS) this.#see('reconnecting');
    else this.#see('down', reason as Failure);
  }

  // With no supervisor, nothing else would. A service that keeps crashing is left down.
  #revive(): boolean {
    this.#revivals = this.#revivals.filter((at) => performance.now() - at < REVIVAL_WINDOW_MS);
    if (!this.#mayRevive || this.#revivals.length >= MOST_REVIVALS) return false;
    this.#mayRevive = false;
    this.#revivals.push(performance.now());
    this.#warn('Clankie crashed or was killed, so the console is starting it again.');
    this.start().catch((error) => this.#warn(toClankieError(error).message));
    return true;
  }

  #perform(state: ConnectionState, act: () => Promise<Status>): Promise<void> {
    const earlier = this.#work?.done.catch(() => {});
    const run = async () => {
      await earlier;
      try {
        this.status = await act();
        if (this.#seen !== 'up') this.#seen = state;
      } catch (error) {
        this.#lostAt = Number.NEGATIVE_INFINITY;
        // Settings that cannot be read leave the old service running.
        if (this.#seen !== 'up') this.#see('down', toClankieError(error).toJSON());
        throw error;
      } finally {
        if (this.#work === work) this.#work = undefined;
        this.changed.publish();
      }
    };
    const work = { state, done: run() };
    this.#work = work;
    this.changed.publish();
    return work.done;
  }

  #see(state: ConnectionState, reason?: Failure): void {
    if (state !== 'up' && state === this.#seen && reason?.message === this.reason?.message) return;
    if (state !== 'up') this.fleet = undefined;
    this.#seen = state;
    this.reason = reason;
    this.changed.publish();
  }
}

/** Whether the same request may work in a moment. */
export const isTransient = (error: unknown): boolean =>
  isServiceUnavailable(error) ||
  ['service_unresponsive', 'watcher_lagged', 'cursor_expired'].includes(codeOf(error) ?? '');
