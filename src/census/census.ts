import { ClankieError } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import { oneLine } from '../core/text.ts';
import { Topic } from '../core/topic.ts';
import { withDeadline } from '../core/waiting.ts';
import type { ProcessIdentity } from '../hosts/host.ts';
import { AgentTasks } from './agent-tasks.ts';
import { type Agent, byUrgency, countByStatus, type Fleet } from './fleet.ts';
import { MachineCensus } from './machine-census.ts';
import { LOCAL, matchesTarget, parseRef, resolveTarget } from './refs.ts';
import type { AgentRun } from './run.ts';
import type { CensusSource } from './source.ts';

// How long to search other machines for an unknown name.
const SEARCH_MS = 1000;

/** What the whole fleet looks like now: the bound session and every other machine. */
export class Census {
  /** Fires when `current()` has changed in anything but its times. */
  readonly changed = new Topic();
  readonly inspected = new Topic<AgentRun>();
  /** Fires after a machine's list of agents was applied, or the machine was removed. */
  readonly synced = new Topic();
  // Deferred, because a listener may change the task that is being changed now.
  readonly tasks = new AgentTasks(() => queueMicrotask(() => this.changed.publish()));
  readonly local: MachineCensus;
  readonly #machines = new Map<string, { machine: MachineCensus; removal: AbortController }>();
  readonly #log: Log;
  #running: AbortSignal | undefined;

  /** An error in place of a source says why there is no bound session. */
  constructor(local: CensusSource | ClankieError, log: Log) {
    this.#log = log;
    this.local = this.add(local);
  }

  get machines(): MachineCensus[] {
    return [...this.#machines.values()].map(({ machine }) => machine);
  }

  add(source: CensusSource | ClankieError): MachineCensus {
    const machine = new MachineCensus(source, this.#log);
    const removal = new AbortController();
    const { signal } = removal;
    this.#machines.set(machine.id, { machine, removal });
    void machine.changed.listen(signal, () => this.changed.publish());
    void machine.source?.runs.synced.listen(signal, () => this.synced.publish());
    void machine.source?.runs.inspected.listen(signal, (run) => this.inspected.publish(run));
    if (this.#running) void machine.keepFresh(AbortSignal.any([signal, this.#running]));
    this.changed.publish();
    return machine;
  }

  remove(machine: MachineCensus): void {
    this.#machines.get(machine.id)?.removal.abort();
    this.#machines.delete(machine.id);
    machine.markRemoved();
    this.synced.publish();
    this.changed.publish();
  }

  /** Polls every machine, each at its own pace, until the signal aborts. */
  async keepFresh(signal: AbortSignal): Promise<void> {
    this.#running = signal;
    const all = [...this.#machines.values()];
    await Promise.all(all.map(({ machine, removal }) => machine.keepFresh(AbortSignal.any([signal, removal.signal]))));
  }

  current(): Fleet {
    const machines = this.machines.map((machine) => machine.describe());
    const { reachable, reason, stale, as_of, session } = this.local.describe();
    const agents = this.#listAgents().sort(byUrgency);
    return { reachable, reason, stale, as_of, session, counts: countByStatus(agents), machines, agents };
  }

  findMachine(machine: string = LOCAL): MachineCensus | undefined {
    return this.#machines.get(machine)?.machine;
  }

  requireMachine(machine: string = LOCAL): MachineCensus {
    const found = this.findMachine(machine);
    if (found) return found;
    throw new ClankieError('machine_not_found', `The machine "${oneLine(machine, 100)}" is not in the fleet.`);
  }

  runOf(process: ProcessIdentity & { machine?: string }): AgentRun | undefined {
    return this.findMachine(process.machine)?.source?.runs.ofProcess(process);
  }

  /** By an agent's `terminal_id`. */
  locateTerminal(terminal: string): { machine: MachineCensus | undefined; run: AgentRun | undefined } {
    const [terminalId = terminal, id] = terminal.split('@');
    const machine = this.findMachine(id);
    const run = machine?.source?.runs.inTerminal(terminalId);
    return { machine, run: run?.terminal === terminal ? run : undefined };
  }

  /** Resolves a target after polling its machine. No other machine is waited for. */
  async resolve(target: string): Promise<{ agent: Agent; source: CensusSource }> {
    const machine = await this.#chooseMachine(target);
    const source = await machine.requireSource();
    const agent = resolveTarget(target, this.#listAgents(), this.#machines.size);
    return agent.machine === machine.id ? { agent, source } : this.resolve(agent.ref);
  }

  /** Resolves a target and inspects its run. */
  async find(target: string): Promise<{ agent: Agent; run: AgentRun; source: CensusSource }> {
    const { agent: seen, source } = await this.resolve(target);
    const { run } = this.locateTerminal(seen.terminal_id);
    await run?.inspect({ relocate: true });
    if (run?.outage) throw run.outage;
    const agent = this.#listAgents().find(({ terminal_id }) => terminal_id === seen.terminal_id);
    if (!run || !agent) throw new ClankieError('target_not_found', 'That agent has just left the fleet.');
    return { agent, run, source };
  }

  /** The terminal that a target meant at the last poll, or else the target itself. */
  guessTerminal(target: string): string {
    return this.#listAgents().find((agent) => matchesTarget(target, agent))?.terminal_id ?? target;
  }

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

  async #chooseMachine(target: string): Promise<MachineCensus> {
    const ref = parseRef(target);
    if (ref) return this.requireMachine(ref.machine);
    if (this.#machines.size === 1) return this.local;
    const isKnown = () => this.#listAgents().some((agent) => matchesTarget(target, agent));
    if (!isKnown()) {
      // The agent may have started since the last poll.
      const polls = Promise.all(this.machines.flatMap((machine) => (machine.problem ? [] : machine.poll())));
      await withDeadline(SEARCH_MS, new AbortController().signal, (scope) =>
        Promise.race([polls, this.changed.until(scope, isKnown)]),
      );
    }
    // Stale agents count, so that a name never falls through to another machine's agent of the same name.
    if (!isKnown()) return this.local;
    return this.requireMachine(resolveTarget(target, this.#listAgents(), this.#machines.size).machine);
  }
}
