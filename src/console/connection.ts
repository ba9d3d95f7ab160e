import { Client, isServiceUnavailable } from '../client/client.ts';
import type { Fleet, Input, Output, ServiceStatus, WatchName } from '../client/types.ts';
import { restartService, startService, type Warn } from '../control/lifecycle.ts';
import { readStatus } from '../control/status.ts';
import { codeOf, type Failure, hasCode, toClankieError } from '../core/errors.ts';
import type { Places } from '../core/places.ts';
import { Topic } from '../core/topic.ts';
import { sleep, withDeadline } from '../core/waiting.ts';

type ConnectionState = 'starting' | 'restarting' | 'reconnecting' | 'up' | 'down';

const RETRY_MS = 200;
const RETRY_WHILE_DOWN_MS = 1000;
// In the middle of `clankie restart` the service looks stopped.
const GRACE_MS = 3000;
const HEARTBEAT_MS = 5000;
const MOST_AUTO_RESTARTS = 3;
const AUTO_RESTART_WINDOW_MS = 60_000;

/** Tracks the service: its status and fleet while it is up, and the reason while it is down. */
export class ServiceConnection {
  readonly client: Client;
  readonly changed = new Topic();
  status: ServiceStatus | undefined;
  fleet: Fleet | undefined;
  reason: Failure | undefined;
  decisions = 0;
  tasks: Output<'tasks.watch'> = { tasks: [], paused: false };
  readonly #places: Places;
  readonly #warn: Warn;
  #observed: ConnectionState = 'starting';
  #work: { state: ConnectionState; done: Promise<void> } | undefined;
  #lostAt = Number.NEGATIVE_INFINITY;
  #mayAutoRestart = false;
  #autoRestarts: number[] = [];

  constructor(places: Places, warn: Warn) {
    this.client = new Client(places);
    this.#places = places;
    this.#warn = warn;
  }

  get state(): ConnectionState {
    return this.#work?.state ?? this.#observed;
  }

  start(): Promise<void> {
    return this.#perform('starting', async () => (await startService(this.#places, this.#warn)).status);
  }

  restart(): Promise<void> {
    return this.#perform('restarting', () => restartService(this.#places, this.#warn));
  }

  /** Waits for any restart to finish, since exiting halfway would leave the service stopped. */
  async finishRestart(): Promise<void> {
    while (this.#work?.state === 'restarting') await this.#work.done.catch(() => {});
  }

  async untilUp(signal: AbortSignal): Promise<void> {
    while (this.state !== 'up' && !signal.aborted) await this.changed.next(signal);
  }

  async follow(signal: AbortSignal): Promise<void> {
    this.watch('events', { follow: true }, signal, ({ type }) => {
      if (type === 'settings.changed') void this.refresh();
    }).catch(this.#warnOfError);
    this.watch('decisions.watch', {}, signal, ({ decisions }) => {
      this.decisions = decisions.length;
      this.changed.publish();
    }).catch(this.#warnOfError);
    this.watch('tasks.watch', {}, signal, (tasks) => {
      this.tasks = tasks;
      this.changed.publish();
    }).catch(this.#warnOfError);
    while (!signal.aborted) {
      await this.#work?.done.catch(() => {});
      await this.#followFleet(signal).catch((error) => this.#setState('down', toClankieError(error).toJSON()));
      const pause = this.#observed === 'down' ? RETRY_WHILE_DOWN_MS : RETRY_MS;
      await withDeadline(pause, signal, (scope) => this.changed.next(scope));
    }
  }

  /** Reads a stream, reopening it whenever the service is back. Throws if the service refuses it. */
  async watch<N extends WatchName>(name: N, input: Input<N>, signal: AbortSignal, onItem: (item: Output<N>) => void) {
    while (!signal.aborted) {
      await this.untilUp(signal);
      try {
        for await (const item of this.client.watch(name, input, signal)) if (!signal.aborted) onItem(item);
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

  readonly #warnOfError = (error: unknown) => this.#warn(toClankieError(error).message);

  async #followFleet(signal: AbortSignal): Promise<void> {
    const status = await readStatus(this.#places);
    if (this.#work || signal.aborted) return;
    this.status = status;
    if (!status.running) return this.#handleDown(status);
    this.#mayAutoRestart = true;
    const watching = new AbortController();
    const scope = AbortSignal.any([signal, watching.signal]);
    void this.#untilHung(scope).then(() => watching.abort());
    try {
      for await (const fleet of this.client.watch('fleet.watch', {}, scope)) {
        this.fleet = fleet;
        this.#setState('up');
      }
    } catch (error) {
      if (!isTransient(error)) throw error;
    } finally {
      watching.abort();
    }
    this.#lostAt = performance.now();
    if (!signal.aborted) this.#setState('reconnecting');
  }

  // A frozen service keeps its streams open, so its last fleet would look current.
  async #untilHung(signal: AbortSignal): Promise<void> {
    for (await sleep(HEARTBEAT_MS, signal); !signal.aborted; await sleep(HEARTBEAT_MS, signal)) {
      const beat = this.client.call('status', {}, { waitMs: HEARTBEAT_MS, signal });
      if ((await beat.then(() => undefined, codeOf)) === 'service_unresponsive') return;
    }
  }

  #handleDown({ reason, pid, supervisor }: ServiceStatus): void {
    const hasCrashed = reason?.code === 'service_lost';
    if (hasCrashed && !supervisor && this.#restartAfterCrash()) return;
    const isInBetween = pid !== null && reason?.code === 'service_not_running';
    if (isInBetween || performance.now() - this.#lostAt < GRACE_MS) this.#setState('reconnecting');
    else this.#setState('down', reason ?? undefined);
  }

  // With no supervisor, nothing else restarts a crashed service. One that keeps crashing is left down.
  #restartAfterCrash(): boolean {
    this.#autoRestarts = this.#autoRestarts.filter((at) => performance.now() - at < AUTO_RESTART_WINDOW_MS);
    if (!this.#mayAutoRestart || this.#autoRestarts.length >= MOST_AUTO_RESTARTS) return false;
    this.#mayAutoRestart = false;
    this.#autoRestarts.push(performance.now());
    this.#warn('Clankie crashed or was killed, so the console is starting it again.');
    this.start().catch(this.#warnOfError);
    return true;
  }

  #perform(state: ConnectionState, act: () => Promise<ServiceStatus>): Promise<void> {
    const earlier = this.#work?.done.catch(() => {});
    const run = async () => {
      await earlier;
      try {
        this.status = await act();
        if (this.#observed !== 'up') this.#observed = state;
      } catch (error) {
        this.#lostAt = Number.NEGATIVE_INFINITY;
        // A restart that is refused for unreadable settings leaves the old service up.
        if (this.#observed !== 'up') this.#setState('down', toClankieError(error).toJSON());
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

  #setState(state: ConnectionState, reason?: Failure): void {
    if (state !== 'up' && state === this.#observed && reason?.message === this.reason?.message) return;
    if (state !== 'up') this.fleet = undefined;
    this.#observed = state;
    this.reason = reason;
    this.changed.publish();
  }
}

export const isTransient = (error: unknown): boolean =>
  isServiceUnavailable(error) || hasCode(error, 'service_unresponsive', 'watcher_lagged', 'cursor_expired');
