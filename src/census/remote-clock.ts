import type { AgentKind, RecordBatch } from '../agents/kind.ts';
import { kinds } from '../agents/kinds.ts';
import { coalesce } from '../core/coalesce.ts';
import type { Machine } from '../machines/machine.ts';
import type { FleetStore } from './fleet-store.ts';

const MEASURE_EVERY_MS = 60_000;
// A reread record should get the same time, so the offset is kept while it dates records at most this late.
const SLACK_MS = 1000;

/** Converts the times in another machine's records to this computer's clock. */
export class RemoteClock {
  readonly #machine: Machine;
  readonly #store: FleetStore;

  #offset: number;
  #measured = { epoch: -1, at: 0 };

  constructor(machine: Machine, store: FleetStore) {
    this.#machine = machine;
    this.#store = store;
    this.#offset = store.loadContact().offset;
  }

  readonly #kinds = kinds.map(
    (kind): AgentKind => ({
      ...kind,
      read: async (...args) => this.#convert(await kind.read(...args)),
      tail: async (...args) => this.#convert(await kind.tail(...args)),
    }),
  );

  readonly kindOf = (name: string) => this.#kinds.find((kind) => kind.name === name);

  async #convert(batch: RecordBatch): Promise<RecordBatch> {
    if (batch.steps.length > 0) await this.#measure();
    const steps = batch.steps.map((step) => ('at' in step ? { ...step, at: step.at - this.#offset } : step));
    return { ...batch, steps };
  }

  readonly #measure = coalesce(async () => {
    const { epoch } = this.#machine.link();
    const askedAt = Date.now();
    if (epoch === this.#measured.epoch && Math.abs(askedAt - this.#measured.at) < MEASURE_EVERY_MS) return;
    const { output } = await this.#machine.runner.run('/', ['date', '+%s.%N']);
    this.#measured = { epoch, at: askedAt };
    const remoteNow = Math.floor(Number.parseFloat(output) * 1000);
    // Some systems' `date` gives whole seconds only.
    const [min, max] = [remoteNow - Date.now(), remoteNow + (/\.\d/.test(output) ? 1 : 1000) - askedAt];
    if (Number.isNaN(remoteNow) || (this.#offset >= min - SLACK_MS && this.#offset <= max)) return;
    // Take the lower bound, so that no record looks older than the prompt that caused it.
    this.#offset = min;
    this.#store.saveContact({ offset: min });
  });
}
