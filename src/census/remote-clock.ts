import type { AgentKind, RecordBatch } from '../agents/kind.ts';
import { kinds } from '../agents/kinds.ts';
import { coalesce } from '../core/coalesce.ts';
import type { Machine } from '../machines/machine.ts';
import type { FleetStore } from './fleet-store.ts';

const MEASURE_EVERY_MS = 60_000;
// A reread record should get the same time, so the offset is kept while it dates records at most this late.
const SLACK_MS = 1000;

/** A `kindOf` whose readers convert the times in another machine's records to this computer's clock. */
export function kindOnLocalClock(machine: Machine, store: FleetStore) {
  let { offset } = store.loadContact();
  let measured = { epoch: -1, at: 0 };
  const measure = coalesce(async () => {
    const { epoch } = machine.link();
    const askedAt = Date.now();
    if (epoch === measured.epoch && Math.abs(askedAt - measured.at) < MEASURE_EVERY_MS) return;
    const { output } = await machine.runner.run('/', ['date', '+%s.%N']);
    measured = { epoch, at: askedAt };
    const remoteNow = Math.floor(Number.parseFloat(output) * 1000);
    // Some systems' `date` gives whole seconds only.
    const [min, max] = [remoteNow - Date.now(), remoteNow + (/\.\d/.test(output) ? 1 : 1000) - askedAt];
    if (Number.isNaN(remoteNow) || (offset >= min - SLACK_MS && offset <= max)) return;
    // Take the lower bound, so that no record looks older than the prompt that caused it.
    offset = min;
    store.saveContact({ offset: min });
  });

  async function convert(batch: RecordBatch): Promise<RecordBatch> {
    if (batch.steps.length > 0) await measure();
    const steps = batch.steps.map((step) => ('at' in step ? { ...step, at: step.at - offset } : step));
    return { ...batch, steps };
  }

  const converting = kinds.map<AgentKind>((kind) => ({
    ...kind,
    read: async (...args) => convert(await kind.read(...args)),
    tail: async (...args) => convert(await kind.tail(...args)),
  }));
  return (name: string) => converting.find((kind) => kind.name === name);
}
