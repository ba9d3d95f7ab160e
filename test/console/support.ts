import { describe } from 'vitest';
import { startTmux, tmuxMissing } from '../../testkit/tmux.ts';

/** A suite that needs a terminal. Where it is skipped, its name says why. */
export const inTerminal = (name, suite) =>
  tmuxMissing ? describe.skip(`${name} (skipped: ${tmuxMissing})`, suite) : describe(name, suite);

/** Types `clankie` into a new terminal. */
export async function openConsole({ sandbox, clankie }, { command = 'clankie', ...size } = {}) {
  const tmux = await startTmux(sandbox, { env: clankie.env, ...size });
  await tmux.enter(command);
  await tmux.see('────');
  return tmux;
}

/** Closes a dialog, and waits, since a key straight after Esc would be read as Alt and that key. */
export async function skip(tmux, title) {
  await tmux.see(title);
  await tmux.press('Escape');
  await tmux.seeNo(title);
}

export const countOf = (screen, text) => screen.split(text).length - 1;

/** Matches when the message box holds just these lines. */
export const boxWith = (...lines) => new RegExp(`─\\n ›${lines.map((line) => ` +${line}`).join('\\n')}\\n─`);

export async function ownerMessages(clankie, conversation = 'main') {
  const { messages } = await clankie.client.call('conversation.history', { conversation });
  return messages.filter(({ role }) => role === 'owner').map(({ text }) => text);
}
