import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { clip, escapeControls } from '../../core/text.ts';
import { childEnvironment } from '../../hosts/environment.ts';
import { commonBinFolders, findProgram, runProgram } from '../../hosts/programs.ts';

type Arguments = (text: string) => string[];

// The text is an argument, so it is never read as AppleScript.
const appleScript =
  (statement: string): Arguments =>
  (text) => ['-e', 'on run argv', '-e', 'activate', '-e', statement, '-e', 'end run', '--', text];

// kdialog guesses whether text is rich, and interprets escapes. So always send rich text, fully escaped.
const toRichText = (text: string) =>
  `<qt>${text.replace(/[&<>\\]/g, (character) => `&#${character.charCodeAt(0)};`).replaceAll('\n', '<br>')}</qt>`;

// The label of zenity's entry never wraps, has backslash escapes, and takes an underscore for a shortcut.
const toLabel = (text: string) => text.replace(/(?=.{81})(?:(.{1,80}) |(.{80}))/gu, '$1$2\n').replace(/[\\_]/g, '$&$&');

const DISPLAY = 'display dialog (item 1 of argv) with title "Clankie"';

const PROGRAMS: Record<string, { ask: Arguments; show: Arguments }> = {
  osascript: {
    ask: appleScript(`text returned of (${DISPLAY} default answer "")`),
    show: appleScript(`${DISPLAY} buttons {"OK"} default button 1`),
  },
  zenity: {
    ask: (text) => ['--entry', '--title=Clankie', '--width=520', `--text=${toLabel(text)}`],
    show: (text) => ['--info', '--title=Clankie', '--width=520', '--no-markup', `--text=${text}`],
  },
  kdialog: {
    ask: (text) => ['--title', 'Clankie', '--inputbox', toRichText(text)],
    show: (text) => ['--title', 'Clankie', '--msgbox', toRichText(text)],
  },
};

// With no display these programs exit as they do for Cancel, so only their message tells the two apart.
const NO_SCREEN = /(cannot|could not|failed to) (open|connect to) display|no user interaction allowed/i;

export type DesktopDialogs = ReturnType<typeof findDialogs>;

/** The desktop's own dialogs. No shell is involved. */
export function findDialogs(home: string) {
  for (const [name, { ask, show }] of Object.entries(PROGRAMS)) {
    const path = findProgram(name, process.env, ['/usr/bin', ...commonBinFolders(home)]);
    if (!path) continue;
    const open = async (toArguments: Arguments, text: string) => {
      const args = toArguments(clip(escapeControls(text), limits.dialogCharacters));
      const env = childEnvironment(process.env);
      const { ok, stdout, stderr, problem } = await runProgram(path, args, env, limits.dialogSeconds * 1000);
      // Match stderr, not `problem`: if stderr is empty, `problem` quotes the arguments, which are untrusted.
      if (!ok && NO_SCREEN.test(stderr))
        throw new ClankieError('program_failed', `${name} failed: ${problem}`, {
          hint: 'Run this on a desktop. Elsewhere, use `clankie ask` or `clankie answer`.',
        });
      return ok && stdout.trim() ? stdout : undefined;
    };
    return {
      /** Returns undefined if the dialog is cancelled or left empty. */
      ask: (question: string) => open(ask, question),
      show: async (text: string) => void (await open(show, text)),
    };
  }
  throw new ClankieError('program_failed', 'Nothing here can show a dialog.', { hint: 'Install zenity or kdialog.' });
}
