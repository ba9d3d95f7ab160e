import PQueue from 'p-queue';
import { kindOf } from '../agents/kinds.ts';
import { Topic } from '../core/topic.ts';
import type { Herdr, Pane } from '../herdr/client.ts';
import type { Host, ProcessIdentity } from '../hosts/host.ts';
import { isSameProcess } from './process.ts';
import type { SessionAddress } from './refs.ts';
import { AgentRun, type RunDependencies } from './run.ts';

/** A dialog that nothing announces is found within 5 s among 20 agents, and within 30 s among 100. */
const sweepMs = (agents: number) => 3200 + Math.max(agents - 20, 0) * 290;

type RunsDependencies = Pick<RunDependencies, 'address' | 'herdr' | 'host'> & { kindOf?: typeof kindOf };

/** One machine's runs. Each is inspected when herdr or its records show a change, and all are swept slowly. */
export class AgentRuns {
  readonly inspected = new Topic<AgentRun>();
  readonly synced = new Topic();
  readonly herdr: Herdr;
  readonly host: Host;
  readonly kindOf: typeof kindOf;
  /** Until the first `sync`, an agent with no run may exist all the same. */
  hasSynced = false;
  readonly #address: SessionAddress;
  readonly #byTerminal = new Map<string, AgentRun>();
  readonly #due = new Map<AgentRun, 'inspect' | 'inspectIfChanged'>();
  readonly #inspections = new PQueue({ concurrency: 3 });
  readonly #sweptAt = new WeakMap<AgentRun, number>();
  #lastSweep = { at: performance.now(), due: 0 };
  #isClosed = false;

  constructor(deps: RunsDependencies) {
    this.herdr = deps.herdr;
    this.host = deps.host;
    this.kindOf = deps.kindOf ?? kindOf;
    this.#address = deps.address;
  }

  all(): AgentRun[] {
    return [...this.#byTerminal.values()];
  }

  inTerminal(terminalId: string): AgentRun | undefined {
    return this.#byTerminal.get(terminalId);
  }

  /** A live handoff gives a terminal a new id, and keeps its process. */
  ofProcess(process: ProcessIdentity): AgentRun | undefined {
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
      if (!known || run.update(pane)) this.#schedule(run, 'inspect');
    }
    this.hasSynced = true;
    this.#sweep();
    this.synced.publish();
  }

  awaitInspections(): Promise<void> {
    return this.#inspections.onIdle();
  }

  close(): void {
    this.#isClosed = true;
    this.#due.clear();
    for (const run of this.all()) run.close();
  }

  #add(pane: Pane): AgentRun {
    const run = new AgentRun(pane, {
      address: this.#address,
      kind: pane.kind === null ? undefined : this.kindOf(pane.kind),
      herdr: this.herdr,
      host: this.host,
      siblingsOf: (own) =>
        this.all().flatMap((other) => (other !== own && other.kind === own.kind ? (other.agentProcess ?? []) : [])),
      onInspected: (run) => this.inspected.publish(run),
    });
    this.#byTerminal.set(pane.terminalId, run);
    return run;
  }

  // Checks a few runs at each poll, the longest unchecked first, to spread the cost.
  #sweep(): void {
    const now = performance.now();
    const readable = this.all().filter(({ kind }) => kind);
    const share = (readable.length * (now - this.#lastSweep.at)) / sweepMs(readable.length);
    const due = Math.min(this.#lastSweep.due + share, readable.length);
    this.#lastSweep = { at: now, due: due % 1 };
    readable.sort((one, other) => (this.#sweptAt.get(one) ?? 0) - (this.#sweptAt.get(other) ?? 0));
    for (const run of readable.slice(0, Math.floor(due))) {
      this.#sweptAt.set(run, now);
      if (!this.#due.has(run)) this.#schedule(run, 'inspectIfChanged');
    }
  }

  #schedule(run: AgentRun, method: 'inspect' | 'inspectIfChanged'): void {
    const isQueued = this.#due.has(run);
    this.#due.set(run, method);
    if (isQueued) return;
    void this.#inspections.add(async () => {
      const due = this.#due.get(run);
      this.#due.delete(run);
      if (due) await run[due]();
    });
  }
}
