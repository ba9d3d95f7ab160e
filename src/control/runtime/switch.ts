import { rmSync } from 'node:fs';
import { ClankieError, messageOf, toClankieError } from '../../core/errors.ts';
import { type GenerationPointer, readPointer, runtimeFiles } from '../../core/generation.ts';
import { limits } from '../../core/limits.ts';
import { isLocked } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { makeBackup } from '../backup/backup.ts';
import { requireBindable } from '../lifecycle.ts';
import { canGoBack, listWarnings, readFormat, requireReadable } from './compatibility.ts';
import type { ChangeContext, Generation } from './generation-store.ts';
import { findService, handOver } from './hand-over.ts';
import { digestInstalled, installedRoot, movePointer, savePointer } from './pointer.ts';
import { awaitStart, rollBack } from './probation.ts';
import { tryOnCopy } from './trial.ts';

export type SwitchResult = {
  from: string;
  to: string;
  version: string;
  running: boolean;
  backup: string | null;
  can_roll_back: boolean;
  /** Turns and calls that had not finished in time. */
  cut: number;
};

type SwitchRequest = { action: string; isConfirmed?: boolean };
type Plan = { from: Generation; to: Generation; format: number; isRollback: boolean };

// After a rollback, neither probation nor a second rollback may bring the rejected generation back.
const NO_WAY_BACK = { previous: null, probationUntil: 0 };

/** Makes every check and changes nothing. Returns the function that switches. */
export async function planSwitch(context: ChangeContext, id: string, { action, isConfirmed }: SwitchRequest) {
  const { places, generations, note } = context;
  const [from, to] = [await generations.find(readPointer(places).active.id), await generations.find(id)];
  const plan = { from, to, format: readFormat(places), isRollback: action === 'rollback' };
  if (id === from.id) return () => stay(context, plan);
  requireReadable(to, plan.format);
  const warnings = listWarnings(from, to, plan.format);
  if (warnings.length > 0 && !isConfirmed) throw new ClankieError('confirmation_required', warnings.join(' '));
  // A running service survives broken settings or a missing herdr, but neither generation could start.
  if (isLocked(places.lock)) await requireBindable(places);
  note(`Trying ${id} on a copy of the store.`);
  await tryOnCopy(places, to.root ?? installedRoot, { load: false });
  return () => switchTo(context, plan).catch((error) => Promise.reject(explain(places, plan, error)));
}

/** Keeps the active generation, and silences the warning that the installed package has changed. */
async function stay({ places, generations }: ChangeContext, { to, format }: Plan): Promise<SwitchResult> {
  const pointer = readPointer(places);
  if (to.root) savePointer(places, { ...pointer, installed: digestInstalled() });
  const can_roll_back = pointer.previous !== null && format <= (await generations.find(pointer.previous.id)).format;
  const running = isLocked(places.lock);
  return { from: to.id, to: to.id, version: to.version, running, backup: null, can_roll_back, cut: 0 };
}

async function switchTo({ places, generations, note }: ChangeContext, plan: Plan): Promise<SwitchResult> {
  const { from, to, format, isRollback } = plan;
  const backup = format === 0 ? null : (await makeBackup(places, places.backups, 'activation')).path;
  const service = await findService(places);
  const isReversible = canGoBack(from, to, format);
  const names = { from: from.id, to: to.id, version: to.version };
  const result = { ...names, running: !!service, backup, can_roll_back: isReversible && !isRollback, cut: 0 };
  const probationMs = limits.probationSeconds * 1000;
  function move(terms: Partial<GenerationPointer>): GenerationPointer {
    generations.recordResult(() => result);
    const fresh = { probationUntil: 0, owedProbationMs: 0, failed: null, installed: digestInstalled() };
    const slots = { active: { id: to.id, root: to.root }, previous: { id: from.id, root: from.root } };
    return movePointer(places, { ...fresh, ...slots, canGoBack: isReversible, ...terms });
  }
  if (!service) {
    move(isRollback ? NO_WAY_BACK : { owedProbationMs: probationMs });
    return result;
  }

  const onProbation = () => move({ probationUntil: Date.now() + probationMs });
  const { moved, cut, isLaunched } = await handOver(places, service, onProbation, note);
  note(`Starting ${to.id}.`);
  const problem = await awaitStart(places, moved, isLaunched, note);
  if (!problem) {
    if (isRollback) savePointer(places, { ...moved, ...NO_WAY_BACK });
    return { ...result, cut };
  }
  if (await rollBack(places, moved, from, problem, note))
    throw new ClankieError('rolled_back', `${to.id} did not start, so ${from.id} is active again. ${problem}`);
  const message = `${to.id} is active and has migrated the store, but did not start. ${problem}`;
  throw new ClankieError('delivery_unknown', message, { hint: 'See "With no way back" in docs/upgrades.md.', backup });
}

/** The pointer shows whether the switch happened, and so what the receipt may claim. */
function explain(places: Places, { to }: Plan, thrown: unknown): ClankieError {
  rmSync(runtimeFiles(places).switching, { force: true });
  const error = toClankieError(thrown);
  if (readPointer(places).active.id !== to.id || error.code === 'delivery_unknown') return error;
  const hint = 'Run `clankie status` and `clankie runtime list`.';
  const message = `${to.id} is active, and may not be running. ${messageOf(error)}`;
  return new ClankieError('delivery_unknown', message, { hint });
}
