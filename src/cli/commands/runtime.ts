import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { GenerationAction, GenerationResult } from '../../control/runtime/changes.ts';
import type { GenerationRequest } from '../../control/runtime/worker-messages.ts';
import { CALLER_VARIABLE } from '../../core/callers.ts';
import { ClankieError, codeOf, messageOf } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { oneLine } from '../../core/text.ts';
import { defineCommands, type Invocation } from '../command.ts';
import { headedTable, showLines } from '../output.ts';
import { askLine } from '../questions.ts';

type Switch = 'activate' | 'rollback';

export const runtimeCommands = defineCommands({
  'runtime stage PACKAGE [--key K]': {
    summary: 'Install a package beside the active one, and try it on a copy of the store.',
    async run(invocation) {
      const staged = await change(invocation, { action: 'stage', target: resolvePackage(invocation.words[0]) });
      if (!staged) return;
      const { id, version } = staged.generation;
      const lines = [`Staged ${version} as ${id}.`, ...staged.warnings, 'Next: Run `clankie runtime activate`.'];
      invocation.out.result(staged, () => showLines(...lines));
    },
  },
  'runtime activate [ID] [--yes] [--key K]': {
    summary: 'Back up, drain, and switch to a generation: the newest, or `installed` for the package itself.',
    run: (invocation) => switchOver(invocation, 'activate', invocation.flag('yes')),
  },
  'runtime rollback [--yes] [--key K]': {
    summary: 'Switch back to the generation before this one. The store stays as it is.',
    run: (invocation) => switchOver(invocation, 'rollback', invocation.flag('yes')),
  },
  'runtime list': {
    summary: 'List the generations.',
    async run({ places, out }) {
      const list = await (await import('../../control/runtime/list.ts')).listGenerations(places);
      const { generations, probation_until, rolled_back, upgrade } = list;
      const rows = generations.map(({ id, state, version, format, epoch, source }) =>
        [id, state, version, format, epoch, source ?? ''].map((cell) => oneLine(String(cell))),
      );
      const notes = showLines(
        probation_until && `${list.active} is rolled back if it dies before ${probation_until}.`,
        rolled_back && `${rolled_back.id} was rolled back. ${rolled_back.reason}`,
        upgrade && `${upgrade.message}\n${upgrade.hint}`,
      );
      const head = ['ID', 'STATE', 'VERSION', 'STORE', 'EPOCH', 'FROM'];
      out.result(list, () => `${headedTable([head, ...rows])}${notes && `\n${notes}`}`);
    },
  },
  'runtime remove ID [--key K]': {
    summary: 'Delete a generation that is not in use.',
    async run(invocation) {
      const result = await change(invocation, { action: 'remove', target: invocation.words[0] });
      invocation.out.result(result, () => `Removed ${result?.removed}.`);
    },
  },
});

async function switchOver(invocation: Invocation, action: Switch, isConfirmed: boolean): Promise<void> {
  const { words, out } = invocation;
  const isCaptain = Boolean(process.env[CALLER_VARIABLE]);
  if (isCaptain && isConfirmed) throw new ClankieError('forbidden', 'Only the owner can confirm a switch.');
  let result: GenerationResult<Switch> | undefined;
  try {
    result = await change(invocation, { action, target: words[0], isConfirmed }, isCaptain);
  } catch (error) {
    if (codeOf(error) !== 'confirmation_required' || out.isJson || !process.stdin.isTTY) throw error;
    out.note(messageOf(error));
    if (/^y(es)?$/i.test(await askLine('Go ahead (y/N)?', false))) return switchOver(invocation, action, true);
    throw new ClankieError('cancelled', 'Nothing was changed.');
  }
  if (!result) return out.result({ deferred: true }, () => 'Clankie will switch when this turn ends.');
  const { from, to, version, running, backup, can_roll_back, cut } = result;
  const text = showLines(
    from === to ? `${to} (${version}) is active already.` : `SwitchResult from ${from} to ${to} (${version}).`,
    backup && `The backup is in ${backup}.`,
    cut > 0 && `Calls and turns that did not finish in time, and were cut: ${cut}.`,
    can_roll_back && from !== to && `\`clankie runtime rollback\` goes back to ${from}.`,
    !running && 'Clankie is not running. Run `clankie start`.',
  );
  out.result(result, () => text);
}

/** A captain's turn that asks for a switch must not wait for it, since the switch waits for the turn. */
async function change<A extends GenerationAction>(
  { option, places, out }: Invocation,
  request: GenerationRequest & { action: A },
  isInTurn = false,
) {
  const key = option('key');
  if (key === '' || (key?.length ?? 0) > limits.keyCharacters)
    throw new ClankieError('invalid_input', `A key has 1 to ${limits.keyCharacters} characters.`);
  const { requestChange } = await import('../../control/runtime/request.ts');
  const { WAITING_FOR_TURNS } = await import('../../control/runtime/hand-over.ts');
  const onNote = (note: string) => (isInTurn && note === WAITING_FOR_TURNS) || out.note(note);
  return requestChange<A>(places, { ...request, key }, onNote);
}

/** npm would treat a misspelt path as a package name, and download that package. */
function resolvePackage(given: string): string {
  if (given.trim() === '') throw new ClankieError('usage', 'PACKAGE is empty.');
  const path = given.replace(/^file:(\/\/)?/, '');
  if (existsSync(path)) return resolve(path);
  if (/^[a-z+]+:/.test(path) || /^(@[\w.-]+\/)?[\w.-]+@[^/]+$/.test(path) || /^git@/.test(path)) return given;
  const hint = 'Give a tarball, a folder, a Git URL or NAME@VERSION.';
  throw new ClankieError('not_found', `There is no file or folder ${resolve(path)}.`, { hint });
}
