import type { AgentRun } from '../census/run.ts';
import type { CensusSource } from '../census/source.ts';
import { ClankieError } from '../core/errors.ts';
import { keyboardOf } from './keyboard.ts';

/** Interrupts a run's turn. `reason` says why no key was sent. */
export async function interruptRun(source: CensusSource, run: AgentRun) {
  let isAtDialog = run.status === 'blocked';
  const typed = await keyboardOf(source).type(run, run.process?.pid, ({ pane, screen }) => {
    // The interrupt key would refuse a dialog, or open a menu in an idle agent.
    isAtDialog ||= screen ? screen.dialog !== null : pane.status === 'blocked';
    const isBusy = screen && screen.box !== 'unknown' ? screen.busy : pane.status === 'working';
    return isBusy && !isAtDialog ? { keys: screen?.interruptKeys ?? run.kind?.interruptKeys ?? ['esc'] } : undefined;
  });
  if (typed.result === 'refused') throw typed.error;
  if (typed.result === 'uncertain')
    throw new ClankieError('delivery_unknown', 'herdr did not say whether it sent the key.');
  if (typed.result === 'typed') return { interrupted: true, reason: null };
  return { interrupted: false, reason: isAtDialog ? 'dialog' : 'idle' } as const;
}
