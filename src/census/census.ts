import { ClankieError } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import { oneLine } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import { withDeadline } from '../core/waiting.ts';
import { AgentTasks } from './agent-tasks.ts';
import { type Agent, byUrgency, countByStatus, type Fleet } from './fleet.ts';
import { MachineCensus } from './machine-census.ts';
import type { ProcessId } from './process.ts';
import { LOCAL, matchesTarget, parseRef, resolveTarget } from './refs.ts';
import type { AgentRun } from './run.ts';
import type { CensusSource } from './source.ts';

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
  readonly local: MachineCensus;
  readonly #stations = new Map<string, { station: MachineCensus; leaving: AbortController }>();
  readonly #log: Log;
  #running: AbortSignal | undefined;

  /** With a failure in place of a source, there is no bound session, and that failure is why. */
  constructor(local: CensusSource | ClankieError, log: Log) {
    this.#log = log;
    this.local = this.add(local);
  }

  get machines(): MachineCensus[] {
    return [...this.#stations.values()].map(({ station }) => station);
  }

  add(source: CensusSource | ClankieError): MachineCensus {
    const station = new MachineCensus(source, this.#log);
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

  remove(station: MachineCensus): void {
    this.#stations.get(station.id)?.leaving.abort();
    this.#stations.delete(station.id);
    station.markRemoved();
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
    const machines = this.machines.map((station) => station.describe());
    const { reachable, reason, stale, as_of, session } = this.local.describe();
    const agents = this.#listAgents().sort(byUrgency);
    return { reachable, reason, stale, as_of, session, counts: countByStatus(agents), machines, agents };
  }

  /** Undefined for a machine that has been removed. */
  findMachine(machine: string = LOCAL): MachineCensus | undefined {
    return this.#stations.get(machine)?.station;
  }

  requireMachine(machine: string = LOCAL): MachineCensus {
    const station = this.findMachine(machine);
    if (station) return station;
    throw new ClankieError('machine_not_found', `The machine "${oneLine(machine, 100)}" is not in the fleet.`);
  }

  runOf(process: ProcessId & { machine?: string }): AgentRun | undefined {
    return this.findMachine(process.machine)?.source?.runs.ofProcess(process);
  }

  /** By an agent's `terminal_id`. */
  locateTerminal(terminal: string): { machine: MachineCensus | undefined; run: AgentRun | undefined } {
    const [terminalId = '', machine] = terminal.split('@');
    const station = this.findMachine(machine);
    const run = station?.source?.runs.inTerminal(terminalId);
    return { machine: station, run: run?.terminal === terminal ? run : undefined };
  }

  /** The agent that a target means, after a new look at its machine. No other machine is waited for. */
  async resolve(target: string): Promise<{ agent: Agent; source: CensusSource }> {
    const station = await this.#chooseStation(target);
    const source = await station.requireSource();
    const agent = resolveTarget(target, this.#listAgents(), this.#stations.size);
    return agent.machine === station.id ? { agent, source } : this.resolve(agent.ref);
  }

  /** The same, freshly inspected. */
  async find(target: string): Promise<{ agent: Agent; run: AgentRun; source: CensusSource }> {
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
    return this.#listAgents().find((agent) => matchesTarget(target, agent))?.terminal_id ?? target;
  }

  /** Since when a run has had its present status. */
  statusSince({ address, terminal }: AgentRun): number {
    const since = this.findMachine(address.machine)?.agents.find(({ terminal_id }) => terminal_id === terminal)?.since;
    return since ? Date.parse(since) : Date.now();
  }

  #listAgents(): Agent[] {
    const taskOf = this.tasks.index();
    return this.machines
      .flatMap(({ agents }) => agents)
      .map((agent) => {
        const task = taskOf(agent, this.locateTerminal(agent.terminal_id).run?.process);
        return task ? { ...agent, task } : agent;
      });
  }

  async #chooseStation(target: string): Promise<MachineCensus> {
    const ref = parseRef(target);
    if (ref) return this.requireMachine(ref.machine);
    if (this.#stations.size === 1) return this.local;
    const isKnown = () => this.#listAgents().some((agent) => matchesTarget(target, agent));
    if (!isKnown()) {
      // It may have been started a moment ago.
      const looks = Promise.all(this.machines.flatMap((station) => (station.problem ? [] : station.poll())));
      await withDeadline(SEARCH_MS, new AbortController().signal, (scope) =>
        Promise.race([looks, this.changed.until(scope, isKnown)]),
      );
    }
    // A stale machine's agents count, so that a name never falls over to its namesake.
    if (!isKnown()) return this.local;
    return this.requireMachine(resolveTarget(target, this.#listAgents(), this.#stations.size).machine);
  }
}
