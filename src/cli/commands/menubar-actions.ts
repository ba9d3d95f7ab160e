import { changeAcrossRestarts } from '../../client/restarts.ts';
import { startService } from '../../control/lifecycle.ts';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { clip, clipStart, escapeControls } from '../../core/text.ts';
import type { Command, Invocation } from '../command.ts';
import { readFolder } from '../input.ts';
import { type DesktopDialogs, findDialogs } from '../menubar/dialogs.ts';
import { requireBar } from '../menubar/format.ts';
import { installPlugin, renderPluginScript } from '../menubar/install.ts';

/** `typed` is what the owner wrote, which a failure gives back to them. */
type Click = Invocation & { dialogs(): DesktopDialogs; typed?: string };

export const menubarActions: Command[] = [
  {
    name: 'menubar install',
    usage: '[--for swiftbar|xbar|argos] [--dir DIR]',
    summary: 'Put the plugin in the folder of SwiftBar, xbar or Argos.',
    async run(invocation) {
      const { option, places, out } = invocation;
      const [bar, folder] = [option('for'), readFolder(invocation, 'dir')];
      const installed = await installPlugin(places, { bar: bar === undefined ? undefined : requireBar(bar), folder });
      out.result(
        installed,
        () => `Installed${installed.bar ? ` for ${installed.bar}` : ''}: ${escapeControls(installed.file)}`,
      );
    },
  },
  {
    name: 'menubar script',
    usage: '[--for swiftbar|xbar|argos]',
    summary: "Print the plugin's script, to put in place yourself.",
    async run({ option, places, out }) {
      const bar = option('for');
      const script = renderPluginScript(places, bar === undefined ? undefined : requireBar(bar));
      out.result({ script }, () => script);
    },
  },
  onClick('ask', '', 'Ask the captain in a dialog, and show the reply in another.', async (click) => {
    const { client, dialogs } = click;
    const text = await dialogs().ask('Ask the captain:');
    if (!text) return { cancelled: true };
    click.typed = text;
    // No seat is sent: a bar that was started from a pane has that pane's variables, and is not in it.
    const answer = await changeAcrossRestarts((options) => client.call('ask', { text }, options));
    await dialogs().show(fit(answer.reply || 'The captain said nothing.', 'clankie history'));
    return answer;
  }),
  onClick('answer', 'ID [NUMBER]', 'Answer a decision with its nth choice, or in a dialog.', async (click) => {
    const { id, question, choices, accepts_text } = await findDecision(click);
    const picked = choices[Number(click.words[1]) - 1]?.id;
    if (!accepts_text && !picked) throw new ClankieError('invalid_input', `Decision ${id} has no such choice.`);
    if (accepts_text) click.typed = await click.dialogs().ask(fit(question, 'clankie decisions'));
    const choice = click.typed ?? picked;
    return choice ? click.client.call('answer', { id, choice }) : { cancelled: true };
  }),
  onClick('read', 'ID', 'Show the whole of a decision in a dialog.', async (click) => {
    const decision = await findDecision(click);
    await click.dialogs().show(fit(`${decision.question}\n\n${decision.detail}`.trim(), 'clankie decisions'));
    return decision;
  }),
  onClick('focus', 'HEX', 'Focus the agent whose ref is given in hexadecimal.', ({ client, words: [hex = ''] }) =>
    client.call('focus', { target: Buffer.from(hex, 'hex').toString() }),
  ),
  onClick('start', '', 'Start the service, and show a failure in a dialog.', ({ places, out }) =>
    startService(places, out.note),
  ),
];

/** What a click in the menu runs. It has no terminal, so a failure is also shown in a dialog. */
function onClick(name: string, usage: string, summary: string, act: (click: Click) => Promise<unknown>): Command {
  async function run(invocation: Invocation): Promise<void> {
    const click: Click = { ...invocation, dialogs: () => findDialogs(invocation.places.home) };
    try {
      invocation.out.result(await act(click), () => '');
    } catch (error) {
      const { message, hint } = toClankieError(error);
      const typed = click.typed ? `\n\nYou wrote:\n${click.typed}` : '';
      await (async () => click.dialogs().show(`${clipStart(message, 500)}\n${hint}${typed}`))().catch(() => {});
      throw error;
    }
  }
  return { name: `menubar ${name}`, usage, summary, run };
}

async function findDecision({ client, words: [id] }: Click) {
  const decision = (await client.call('decisions', {})).decisions.find((each) => each.id === id);
  if (!decision) throw new ClankieError('decision_closed', 'That is no longer being asked. No key was sent.');
  return decision;
}

function fit(raw: string, command: string): string {
  // Spelling out control characters makes it longer, and the dialog would then cut off where the rest is.
  const text = escapeControls(raw);
  const more = `\n\nThe rest is in \`${command}\`.`;
  return text.length > limits.dialogCharacters ? clip(text, limits.dialogCharacters - more.length) + more : text;
}
