import { sendChange } from '../../client/restarts.ts';
import { startService } from '../../control/lifecycle.ts';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { clip, clipStart, escapeControls } from '../../core/text.ts';
import { defineCommands, type Invocation } from '../command.ts';
import { type DesktopDialogs, findDialogs } from '../menubar/dialogs.ts';
import { parseBar } from '../menubar/format.ts';
import { installPlugin, renderPluginScript } from '../menubar/install.ts';

/** `typed` is what the owner wrote, which is shown again after a failure. */
type Click<Words> = Invocation<Words> & { dialogs(): DesktopDialogs; typed?: string };

export const menubarActions = defineCommands({
  'menubar install [--for swiftbar|xbar|argos] [--dir DIR]': {
    summary: 'Put the plugin in the folder of SwiftBar, xbar or Argos.',
    async run({ option, folder, places, out }) {
      const { bar, file } = await installPlugin(places, { folder: folder('dir'), bar: parseBar(option('for')) });
      out.result({ bar, file }, () => `Installed${bar ? ` for ${bar}` : ''}: ${escapeControls(file)}`);
    },
  },
  'menubar script [--for swiftbar|xbar|argos]': {
    summary: "Print the plugin's script, to put in place yourself.",
    async run({ option, places, out }) {
      const script = renderPluginScript(places, parseBar(option('for')));
      out.result({ script }, () => script);
    },
  },
  'menubar ask': {
    summary: 'Ask the captain in a dialog, and show the reply in another.',
    run: onClick(async (click) => {
      const { client, dialogs } = click;
      const text = await dialogs().ask('Ask the captain:');
      if (!text) return { cancelled: true };
      click.typed = text;
      // No seat is sent: a bar started from a pane inherits the pane's variables, but is not in that pane.
      const answer = await sendChange(client, 'ask', { text });
      await dialogs().show(clipForDialog(answer.reply || 'The captain said nothing.', 'clankie history'));
      return answer;
    }),
  },
  'menubar answer ID [NUMBER]': {
    summary: 'Answer a decision with its nth choice, or in a dialog.',
    run: onClick(async (click) => {
      const { id, question, choices, accepts_text } = await findDecision(click);
      const picked = choices[Number(click.words[1]) - 1]?.id;
      if (!accepts_text && !picked) throw new ClankieError('invalid_input', `Decision ${id} has no such choice.`);
      if (accepts_text) click.typed = await click.dialogs().ask(clipForDialog(question, 'clankie decisions'));
      const choice = click.typed ?? picked;
      return choice ? click.client.call('answer', { id, choice }) : { cancelled: true };
    }),
  },
  'menubar read ID': {
    summary: 'Show the whole of a decision in a dialog.',
    run: onClick(async (click) => {
      const decision = await findDecision(click);
      const text = `${decision.question}\n\n${decision.detail}`.trim();
      await click.dialogs().show(clipForDialog(text, 'clankie decisions'));
      return decision;
    }),
  },
  'menubar focus HEX': {
    summary: 'Focus the agent whose ref is given in hexadecimal.',
    run: onClick(({ client, words: [hex] }) => client.call('focus', { target: Buffer.from(hex, 'hex').toString() })),
  },
  'menubar start': {
    summary: 'Start the service, and show a failure in a dialog.',
    run: onClick(({ places, out }) => startService(places, out.note)),
  },
});

/** A click has no terminal, so its failure is also shown in a dialog. */
function onClick<Words>(act: (click: Click<Words>) => Promise<unknown>) {
  return async (invocation: Invocation<Words>): Promise<void> => {
    const click: Click<Words> = { ...invocation, dialogs: () => findDialogs(invocation.places.home) };
    try {
      invocation.out.result(await act(click), () => '');
    } catch (error) {
      const { message, hint } = toClankieError(error);
      const typed = click.typed ? `\n\nYou wrote:\n${click.typed}` : '';
      await (async () => click.dialogs().show(`${clipStart(message, 500)}\n${hint}${typed}`))().catch(() => {});
      throw error;
    }
  };
}

async function findDecision({ client, words: [id] }: Click<string[]>) {
  const decision = (await client.call('decisions', {})).decisions.find((each) => each.id === id);
  if (!decision) throw new ClankieError('decision_closed', 'That is no longer being asked. No key was sent.');
  return decision;
}

function clipForDialog(raw: string, command: string): string {
  // Escape first: escaping lengthens the text, and the dialog would then cut off the note at its end.
  const text = escapeControls(raw);
  const more = `\n\nThe rest is in \`${command}\`.`;
  return text.length > limits.dialogCharacters ? clip(text, limits.dialogCharacters - more.length) + more : text;
}
