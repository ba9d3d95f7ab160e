import { ClankieError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { type Command, defineCommands } from '../command.ts';
import { complete } from '../completion/complete.ts';
import { SCRIPTS } from '../completion/scripts.ts';

export const completionCommands = (commands: () => Command[]) =>
  defineCommands({
    'completion bash|zsh|fish': {
      summary:
        'Print the script that completes commands, flags, agents and tasks: `source <(clankie completion bash)`.',
      async run({ words: [shell], out }) {
        const script = Object.hasOwn(SCRIPTS, shell) ? SCRIPTS[shell] : undefined;
        if (!script) throw new ClankieError('usage', `Give bash, zsh or fish, not "${oneLine(shell, 40)}".`);
        out.result({ shell, script }, () => script);
      },
    },
    'completion for LINE': {
      summary: 'List what may end a command line. The script runs this.',
      async run({ words: [line], client, out }) {
        const offers = await complete(commands(), line, client);
        out.result({ offers }, () => offers.map(({ word, purpose }) => `${word}\t${purpose}`.trimEnd()).join('\n'));
      },
    },
  });
