import type { AgentKind, RecordBatch } from '../agents/kind.ts';
import { kindOf } from '../agents/kinds.ts';
import { coalesce } from '../core/coalesce.ts';
import type { Machine } from '../machines/machine.ts';
import type { FleetStore } from './fleet-store.ts';

const MEASURE_EVERY_MS = 60_000;
// A record that is read again should get the same time, so an offset stands while it dates records no later than this.
const SLACK_MS = 1000;

/** Another machine's clock. Its agents' records are dated by it, and compared with times that were taken here. */
export class RemoteClock {
  readonly #machine: Pick<Machine, 'runner' | 'link'>;
  readonly #records: Pick<FleetStore, 'loadContact' | 'saveContact'>;
  readonly #kinds = new Map<AgentKind, AgentKind>();
  #offset: number;
  #measured = { epoch: -1, at: 0 };

  constructor(machine: Pick<Machine, 'runner' | 'link'>, records: Pick<FleetStore, 'loadContact' | 'saveContact'>) {
    this.#machine = machine;
    this.#records = records;
    this.#offset = records.loadContact().offset;
  }

  /** The kind of that name, with its steps dated by this computer's clock. */
  readonly kindOf = (name: string): AgentKind | undefined => {
    const kind = kindOf(name);
    if (!kind) return undefined;
    const dated = this.#kinds.get(kind) ?? {
      ...kind,
      read: async (...given) => this.#date(await kind.read(...given)),
      tail: async (...given) => this.#date(await kind.tail(...given)),
    };
    this.#kinds.set(kind, dated);
    return dated;
  };

  async #date(reading: RecordBatch): Promise<RecordBatch> {
    if (reading.steps.length > 0) await this.#measure();
    const steps = reading.steps.map((step) => ('at' in step ? { ...step, at: step.at - this.#offset } : step));
    return { ...reading, steps };
  }

  readonly #measure = coalesce(async () => {
    const { epoch } = this.#machine.link();
    const askedAt = Date.now();
    if (epoch === this.#measured.epoch && Math.abs(askedAt - this.#measured.at) < MEASURE_EVERY_MS) return;
    const { output } = await this.#machine.runner.run('/', ['date', '+%s.%N']);
    this.#measured = { epoch, at: askedAt };
    const told = Math.floor(Number.parseFloat(output) * 1000);
    // Some systems' `date` gives whole seconds only.
    const [least, most] = [told - Date.now(), told + (/\.\d/.test(output) ? 1 : 1000) - askedAt];
    if (Number.isNaN(told) || (this.#offset >= least - SLACK_MS && this.#offset <= most)) return;
    // With the least that it can be, no record looks older than the prompt that caused it.
    this.#offset = least;
    this.#records.saveContact({ offset: least });
  });
}
