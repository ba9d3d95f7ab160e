import { Client } from '../../client/client.ts';
import { OWNER } from '../../core/callers.ts';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { INSTALLED, readPointer, runtimeFiles } from '../../core/generation.ts';
import { limits } from '../../core/limits.ts';
import { type Lock, takeLock } from '../../core/lock.ts';
import type { ReceiptNotice } from '../../core/operations.ts';
import type { Places } from '../../core/places.ts';
import type { Warn } from '../lifecycle.ts';
import { type ChangeContext, GenerationStore } from './generation-store.ts';
import { savePointer } from './pointer.ts';
import { type Staged, stage } from './stage.ts';
import { planSwitch, type SwitchResult } from './switch.ts';
import type { GenerationRequest } from './worker-messages.ts';

type Results = { stage: Staged; activate: SwitchResult; rollback: SwitchResult; remove: { removed: string } };
type AnyResult = Results[keyof Results];

export type GenerationAction = keyof Results;
export type GenerationResult<A extends GenerationAction = GenerationAction> = Results[A] & {
  receipt_id: string;
  replayed: boolean;
};

/** Makes one change to the generations, under their lock and through their ledger. */
export async function makeChange(places: Places, request: GenerationRequest, note: Warn): Promise<GenerationResult> {
  const lock = awaitLock(places, note);
  let generations: GenerationStore | undefined;
  let receipt: ReceiptNotice | undefined;
  try {
    const open = new GenerationStore(places);
    generations = open;
    open.settleKilled();
    const { action, target = null, key } = request;
    const onReceipt = (noted: ReceiptNotice) => {
      receipt = noted;
    };
    const intent = { caller: OWNER.id, key, operation: `runtime.${action}`, input: { target }, onReceipt };
    const { result, receiptId, replayed } = await open.ledger.once(intent, async () =>
      open.ledger.perform(intent, await plan({ places, generations: open, note }, request)),
    );
    return { ...result, receipt_id: receiptId, replayed };
  } catch (error) {
    throw ClankieError.from({ ...toClankieError(error).toJSON(), receipt_id: receipt?.id });
  } finally {
    try {
      generations?.prune();
    } catch (error) {
      note(`Old generations were not removed. ${toClankieError(error).message}`);
    }
    generations?.close();
    lock.release();
    await notifyService(places);
  }
}

/** A service that is down reads the receipts when it starts. */
export const notifyService = (places: Places): Promise<unknown> =>
  new Client(places).call('runtime.refresh', {}, { waitMs: 3000 }).catch(() => {});

/** Validates and changes nothing, like an operation's plan, so a refusal leaves the key unused. */
async function plan(context: ChangeContext, request: GenerationRequest): Promise<() => Promise<AnyResult>> {
  const { places, generations } = context;
  const { action, target } = request;
  if (action === 'stage') return () => stage(context, target);
  const { active, previous, failed } = readPointer(places);
  if (action === 'remove') {
    const { id } = await generations.find(target);
    if ([INSTALLED.id, active.id, previous?.id].includes(id)) {
      const message = `${id} is the active generation, the one to roll back to, or the installed package.`;
      throw new ClankieError('invalid_input', message, { hint: 'Run `clankie runtime list`.' });
    }
    return async () => {
      if (failed?.id === id) savePointer(places, { ...readPointer(places), failed: null });
      return generations.recordResult(() => {
        generations.remove(id);
        return { removed: id };
      });
    };
  }
  const id = action === 'rollback' ? previous?.id : (target ?? generations.listStaged()[0]?.id);
  if (id !== undefined) return planSwitch(context, id, request);
  if (action === 'activate') {
    throw new ClankieError('not_found', 'No generation is staged.', { hint: 'Run `clankie runtime stage PACKAGE`.' });
  }
  const message = failed ? `${failed.id} has been rolled back already.` : 'There is no generation to roll back to.';
  throw new ClankieError('not_found', message, { hint: 'Run `clankie runtime list`.' });
}

function awaitLock(places: Places, note: Warn): Lock {
  makePrivateDirectory(places.runtime);
  const file = runtimeFiles(places).lock;
  const free = takeLock(file, 0);
  if (!free) note('Waiting for another change to the generations.');
  const lock = free ?? takeLock(file, limits.switchSeconds * 1000);
  if (!lock) throw new ClankieError('runtime_busy', 'Another change to the generations is still being made.');
  return lock;
}
