import { ClankieError } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import { oneLine } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import { withDeadline } from '../core/waiting.ts';
import { AgentTasks } from './agent-tasks.ts';
import { type Agent, byNeed, countByStatus, type Fleet } from './fleet.ts';
import type { ProcessId } from './process.ts';
import { isMeantBy, LOCAL, parseRef, resolveTarget } from './refs.ts';
import type { AgentRun } from './run.ts';
import type { Source } from './source.ts';
import { Station } from './station.ts';

// How long a name that nobody had at the last look is sought on other machines.
const SEARCH_MS = 1000;

/** What the whole fleet looks like now: a station for the bound session, and one for each other machine. */
export class Census {
  /** Fires when `current()` has changed in anything but its times. */
  readonly changed = new Topic();
  /** Fires after each inspection of a run, on any machine. */
  readonly inspected = new Topic<AgentRun>();
  /** Fires when a machine's list of agents has been taken in, or the machine has been removed. */
  readonly synced = new Topic();
  // Those who hear of the change may change a task, so they hear after the task's own change is over.
  readonly tasks = new AgentTasks(() => queueMicrotask(() => this.changed.publish()));
  readonly local: Station;
  readonly #stations = new Map<string, { station: Station; leaving: AbortController }>();
  readonly #log: Log;
  #running: AbortSignal | undefined;

  /** With a failure in place of a source, there is no bound session, and that failure is why. */
  constructor(local: Source | ClankieError, log: Log) {
    this.#log = log;
    this.local = this.add(local);
  }

  get stations(): Station[] {
    return [...this.#stations.values()].map(({ station }) => station);
  }

  add(source: Source | ClankieError): Station {
    const station = new Station(source, this.#log);
    const leaving = new AbortController();
    const { signal } = leaving;
    this.#stations.set(station.id, { station, leaving });
    void station.changed.listen(signal, () => this.changed.publish());
    void station.source?.runs.synced.listen(signal, () => this.synced.publish());
    void station.source?.runs.inspected.listen(signal, (run) => this.inspected.publish(run));
    if (this.#running) void station.keepFresh(AbortSignal.any([signal, this.#running]));
    this.changed.publish();
    return station;
  }

  remove(station: Station): void {
    this.#stations.get(station.id)?.leaving.abort();
    this.#stations.delete(station.id);
    station.retire();
    this.synced.publish();
    this.changed.publish();
  }

  /** Keeps every station looking, each at its own pace, until the signal aborts. */
  async keepFresh(signal: AbortSignal): Promise<void> {
    this.#running = signal;
    await Promise.all(
      [...this.#stations.values()].map(({ station, leaving }) =>
        station.keepFresh(AbortSignal.any([signal, leaving.signal])),
      ),
    );
  }

  current(): Fleet {
    const machines = this.stations.map((station) => station.describe());
    const { reachable, reason, stale, as_of, session } = this.local.describe();
    const agents = this.#listAgents().sort(byNeed);
    return { reachable, reason, stale, as_of, session, counts: countByStatus(agents), machines, agents };
  }

  /** Undefined for a machine that has been removed. */
  stationOf(machine: string = LOCAL): Station | undefined {
    return this.#stations.get(machine)?.station;
  }

  requireStation(machine: string = LOCAL): Station {
    const station = this.stationOf(machine);
    if (station) return station;
    throw new ClankieError('machine_not_found', `The machine "${oneLine(machine, 100)}" is not in the fleet.`);
  }

  runOf(process: ProcessId & { machine?: string }): AgentRun | undefined {
    return this.stationOf(process.machine)?.source?.runs.ofProcess(process);
  }

  /** By an agent's `terminal_id`. */
  locateTerminal(terminal: string): { station: Station | undefined; run: AgentRun | undefined } {
    const [terminalId = '', machine] = terminal.split('@');
    const station = this.stationOf(machine);
    const run = station?.source?.runs.inTerminal(terminalId);
    return { station, run: run?.terminal === terminal ? run : undefined };
  }

  /** The agent that a target means, after a new look at its machine. No other machine is waited for. */
  async resolve(target: string): Promise<{ agent: Agent; source: Source }> {
    const station = await this.#chooseStation(target);
    const source = await station.verify();
    const agent = resolveTarget(target, this.#listAgents(), this.#stations.size);
    return agent.machine === station.id ? { agent, source } : this.resolve(agent.ref);
  }

  /** The same, freshly inspected. */
  async find(target: string): Promise<{ agent: Agent; run: AgentRun; source: Source }> {
    const { agent: seen, source } = await this.resolve(target);
    const { run } = this.locateTerminal(seen.terminal_id);
    await run?.inspect({ relocate: true });
    if (run?.outage) throw run.outage;
    const agent = this.#listAgents().find(({ terminal_id }) => terminal_id === seen.terminal_id);
    if (!run || !agent) throw new ClankieError('target_not_found', 'That agent has just left the fleet.');
    return { agent, run, source };
  }

  /** The terminal that a target meant at the last look, or else the target itself. */
  guessTerminal(target: string): string {
    return this.#listAgents().find((agent) => isMeantBy(target, agent))?.terminal_id ?? target;
  }

  /** Since when a run has had its present status. */
  sinceOf({ address, terminal }: AgentRun): number {
    const since = this.stationOf(address.machine)?.agents.find(({ terminal_id }) => terminal_id === terminal)?.since;
    return since ? Date.parse(since) : Date.now();
  }

  #listAgents(): Agent[] {
    const taskOf = this.tasks.index();
    return this.stations
      .flatMap(({ agents }) => agents)
      .map((agent) => {
        const task = taskOf(agent, this.locateTerminal(agent.terminal_id).run?.process);
        return task ? { ...agent, task } : agent;
      });
  }

  async #chooseStation(target: string): Promise<Station> {
    const ref = parseRef(target);
    if (ref) return this.requireStation(ref.machine);
    if (this.#stations.size === 1) return this.local;
    const isKnown = () => this.#listAgents().some((agent) => isMeantBy(target, agent));
    if (!isKnown()) {
      // It may have been started a moment ago.
      const looks = Promise.all(this.stations.flatMap((station) => (station.problem ? [] : station.look())));
      await withDeadline(SEARCH_MS, new AbortController().signal, (scope) =>
        Promise.race([looks, this.changed.until(scope, isKnown)]),
      );
    }
    // A stale machine's agents count, so that a name never falls over to its namesake.
    if (!isKnown()) return this.local;
    return this.requireStation(resolveTarget(target, this.#listAgents(), this.#stations.size).machine);
  }
}
