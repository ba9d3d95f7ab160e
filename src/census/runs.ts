import type { AgentKind } from '../agents/kind.ts';
import { kindOf } from '../agents/kinds.ts';
import { Topic } from '../core/topic.ts';
import type { Herdr, Pane } from '../herdr/client.ts';
import type { Host } from '../hosts/host.ts';
import { isSameProcess, type ProcessId } from './process.ts';
import type { SessionAddress } from './refs.ts';
import { AgentRun } from './run.ts';

const INSPECTED_AT_ONCE = 3;

/** A dialog that nothing announces is found within 5 s among 20 agents, and within 30 s among 100. */
const sweepMs = (agents: number) => 3200 + Math.max(agents - 20, 0) * 290;

type Parts = { address: SessionAddress; herdr: Herdr; host: Host; kindOf?(name: string): AgentKind | undefined };

/** A run for each agent on one machine. Each is inspected when herdr or its records say so, and all are swept slowly. */
export class AgentRuns {
  /** Fires after each inspection of a run. */
  readonly inspected = new Topic<AgentRun>();
  /** Fires after each list from herdr has been taken in. */
  readonly synced = new Topic();
  readonly herdr: Herdr;
  readonly host: Host;
  /** How to read a kind of agent on this machine. */
  readonly kindOf: (name: string) => AgentKind | undefined;
  /** Until the first list has come, an agent that has no run may be there all the same. */
  hasSynced = false;
  readonly #address: SessionAddress;
  readonly #byTerminal = new Map<string, AgentRun>();
  readonly #due = new Map<AgentRun, 'inspect' | 'glance'>();
  readonly #workers = new Set<Promise<void>>();
  readonly #sweptAt = new WeakMap<AgentRun, number>();
  #lastSweep = { at: performance.now(), owed: 0 };
  #isClosed = false;

  constructor(parts: Parts) {
    this.herdr = parts.herdr;
    this.host = parts.host;
    this.kindOf = parts.kindOf ?? kindOf;
    this.#address = parts.address;
  }

  all(): AgentRun[] {
    return [...this.#byTerminal.values()];
  }

  inTerminal(terminalId: string): AgentRun | undefined {
    return this.#byTerminal.get(terminalId);
  }

  /** A live handoff gives a terminal a new id, and keeps its process. */
  ofProcess(process: ProcessId): AgentRun | undefined {
    return this.all().find((run) => isSameProcess(process, run.process));
  }

  sync(panes: Pane[]): void {
    if (this.#isClosed) return;
    const kinds = new Map(panes.map(({ terminalId, kind }) => [terminalId, kind]));
    for (const [terminalId, run] of this.#byTerminal) {
      if (kinds.get(terminalId) === run.pane.kind) continue;
      this.#byTerminal.delete(terminalId);
      run.close();
    }
    for (const pane of panes) {
      const known = this.#byTerminal.get(pane.terminalId);
      const run = known ?? this.#add(pane);
      if (!known || run.update(pane)) this.#due.set(run, 'inspect');
    }
    this.hasSynced = true;
    this.#sweep();
    this.#work();
    this.synced.publish();
  }

  /** Resolves when the inspections that are due now have been made. */
  async awaitInspections(): Promise<void> {
    await Promise.all(this.#workers);
  }

  close(): void {
    this.#isClosed = true;
    this.#due.clear();
    for (const run of this.all()) run.close();
  }

  #add(pane: Pane): AgentRun {
    const run = new AgentRun(pane, {
      address: this.#address,
      kind: this.kindOf(pane.kind ?? ''),
      herdr: this.herdr,
      host: this.host,
      siblingsOf: (own) =>
        this.all().flatMap((other) => (other !== own && other.kind === own.kind ? (other.agentProcess ?? []) : [])),
      onInspected: (run) => this.inspected.publish(run),
    });
    this.#byTerminal.set(pane.terminalId, run);
    return run;
  }

  // A few at each look, the longest unseen first, so that the cost is even.
  #sweep(): void {
    const now = performance.now();
    const readable = this.all().filter(({ kind }) => kind);
    const share = (readable.length * (now - this.#lastSweep.at)) / sweepMs(readable.length);
    const owed = Math.min(this.#lastSweep.owed + share, readable.length);
    this.#lastSweep = { at: now, owed: owed % 1 };
    readable.sort((one, other) => (this.#sweptAt.get(one) ?? 0) - (this.#sweptAt.get(other) ?? 0));
    for (const run of readable.slice(0, Math.floor(owed))) {
      this.#sweptAt.set(run, now);
      if (!this.#due.has(run)) this.#due.set(run, 'glance');
    }
  }

  #work(): void {
    const drain = async () => {
      for (const [run, what] of this.#due) {
        this.#due.delete(run);
        await (what === 'inspect' ? run.inspect() : run.inspectIfChanged());
      }
    };
    while (this.#due.size > 0 && this.#workers.size < INSPECTED_AT_ONCE) {
      const worker: Promise<void> = drain().finally(() => this.#workers.delete(worker));
      this.#workers.add(worker);
    }
  }
}
