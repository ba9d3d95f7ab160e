import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { GenerationAction, GenerationRequest } from '../../control/runtime/changes.ts';
import { CALLER_VARIABLE } from '../../core/callers.ts';
import { ClankieError, codeOf, messageOf } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import type { Command, Invocation } from '../command.ts';
import { headedTable } from '../output.ts';
import { askLine } from '../questions.ts';

export const runtimeCommands: Command[] = [
  {
    name: 'runtime stage',
    usage: 'PACKAGE [--key K]',
    summary: 'Install a package beside the active one, and try it on a copy of the store.',
    async run(invocation) {
      const staged = await change(invocation, { action: 'stage', target: resolvePackage(invocation.words[0] ?? '') });
      if (!staged) return;
      const { generation, warnings } = staged;
      const lines = [`Staged ${generation.version} as ${generation.id}.`, ...warnings];
      invocation.out.result(staged, () =>
        escapeControls([...lines, 'Next: Run `clankie runtime activate`.'].join('\n')),
      );
    },
  },
  {
    name: 'runtime activate',
    usage: '[ID] [--yes] [--key K]',
    summary: 'Back up, drain, and switch to a generation: the newest, or `installed` for the package itself.',
    run: (invocation) => switchOver(invocation, 'activate', invocation.flag('yes')),
  },
  {
    name: 'runtime rollback',
    usage: '[--yes] [--key K]',
    summary: 'Switch back to the generation before this one. The store stays as it is.',
    run: (invocation) => switchOver(invocation, 'rollback', invocation.flag('yes')),
  },
  {
    name: 'runtime list',
    usage: '',
    summary: 'List the generations.',
    async run({ places, out }) {
      const list = await (await import('../../control/runtime/list.ts')).listGenerations(places);
      const { generations, probation_until, rolled_back, upgrade } = list;
      const rows = generations.map(({ id, state, version, format, epoch, source }) =>
        [id, state, version, format, epoch, source ?? ''].map((cell) => oneLine(String(cell))),
      );
      const notes = [
        probation_until && `${list.active} is rolled back if it dies before ${probation_until}.`,
        rolled_back && `${rolled_back.id} was rolled back. ${rolled_back.reason}`,
        upgrade && `${upgrade.message}\n${upgrade.hint}`,
      ].flatMap((note) => (note ? escapeControls(note) : []));
      const head = ['ID', 'STATE', 'VERSION', 'STORE', 'EPOCH', 'FROM'];
      out.result(list, () => [headedTable([head, ...rows]), ...notes].join('\n'));
    },
  },
  {
    name: 'runtime remove',
    usage: 'ID [--key K]',
    summary: 'Delete a generation that is not in use.',
    async run(invocation) {
      const result = await change(invocation, { action: 'remove', target: invocation.words[0] });
      invocation.out.result(result, () => `Removed ${result?.removed}.`);
    },
  },
];

async function switchOver(
  invocation: Invocation,
  action: 'activate' | 'rollback',
  isConfirmed: boolean,
): Promise<void> {
  const { words, out } = invocation;
  const isCaptain = Boolean(process.env[CALLER_VARIABLE]);
  if (isCaptain && isConfirmed) throw new ClankieError('forbidden', 'Only the owner can confirm a switch.');
  let result: Awaited<ReturnType<typeof change<'activate' | 'rollback'>>>;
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
  const lines = [
    from === to ? `${to} (${version}) is active already.` : `Switched from ${from} to ${to} (${version}).`,
    backup && `The backup is in ${backup}.`,
    cut > 0 && `Calls and turns that did not finish in time, and were cut: ${cut}.`,
    can_roll_back && from !== to && `\`clankie runtime rollback\` goes back to ${from}.`,
    !running && 'Clankie is not running. Run `clankie start`.',
  ];
  out.result(result, () => escapeControls(lines.filter(Boolean).join('\n')));
}

/** A turn that asks for a switch cannot wait for it, since the switch waits for the turn. */
async function change<A extends GenerationAction>(
  { option, places, out }: Invocation,
  request: GenerationRequest<A>,
  isInTurn = false,
) {
  const key = option('key');
  if (key === '' || (key?.length ?? 0) > limits.keyCharacters)
    throw new ClankieError('invalid_input', `A key has 1 to ${limits.keyCharacters} characters.`);
  const { requestChange } = await import('../../control/runtime/request.ts');
  const { WAITING_FOR_TURNS } = await import('../../control/runtime/hand-over.ts');
  return requestChange(
    places,
    { ...request, key },
    (note) => (isInTurn && note === WAITING_FOR_TURNS) || out.note(note),
  );
}

/** npm would take a path that is misspelt for the name of a package, and fetch that. */
function resolvePackage(given: string): string {
  if (given.trim() === '') throw new ClankieError('usage', 'PACKAGE is empty.');
  const path = given.replace(/^file:(\/\/)?/, '');
  if (existsSync(path)) return resolve(path);
  if (/^[a-z+]+:/.test(path) || /^(@[\w.-]+\/)?[\w.-]+@[^/]+$/.test(path) || /^git@/.test(path)) return given;
  const hint = 'Give a tarball, a folder, a Git URL or NAME@VERSION.';
  throw new ClankieError('not_found', `There is no file or folder ${resolve(path)}.`, { hint });
}
