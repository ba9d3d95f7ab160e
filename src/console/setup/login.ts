import { hyperlink } from '@earendil-works/pi-tui';
import { describeLoginEvent, type LoginDialogue, type ModelCatalog, type Provider } from '../../control/setup.ts';
import { ClankieError, codeOf } from '../../core/errors.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import type { ConsoleContext } from '../context.ts';
import type { PickerChoice } from '../input/picker.ts';
import { type Drawing, wrapAfter } from '../view/lines.ts';
import { accent, dim } from '../view/theme.ts';

type LoginContext = Pick<ConsoleContext, 'chat' | 'dialogs'>;
type LoginPrompt = Parameters<LoginDialogue['prompt']>[0];

/** Stores a key or signs in. Returns false if the owner skips it. */
export async function logIn(context: LoginContext, models: Pick<ModelCatalog, 'login'>, provider: Provider) {
  const { id, name, logins } = provider;
  if (logins.length === 0) {
    throw new ClankieError('login_failed', `${name} has no login. It takes its credential from the environment.`);
  }
  const choices = logins.map(({ kind, label }) => ({ value: kind, label }));
  const kind =
    logins.length === 1 ? logins[0]?.kind : await context.dialogs.pick({ title: `Log in to ${name}`, choices });
  if (!kind) return false;
  const isDone = await context.dialogs.wait(`Logging in to ${name}`, (signal) =>
    models.login(id, kind, createDialogue(context, signal)).then(
      () => true,
      (error) => (signal.aborted || codeOf(error) === 'cancelled' ? false : Promise.reject(error)),
    ),
  );
  if (isDone) context.chat.done(`Logged in to ${name}.`);
  return isDone === true;
}

/** Providers with a credential come first. */
export const listProviders = (providers: Provider[]): PickerChoice<Provider>[] =>
  providers
    .toSorted((one, other) => Number(other.ready) - Number(one.ready) || one.name.localeCompare(other.name))
    .map((value) => ({ value, label: value.name, detail: value.ready ? `${value.id} · has a credential` : value.id }));

function createDialogue({ chat, dialogs }: LoginContext, signal: AbortSignal): LoginDialogue {
  return {
    signal,
    notify(event) {
      const words = describeLoginEvent(event);
      if (event.type === 'auth_url') chat.note(addressNote(event.url, event.instructions));
      else if (event.type === 'progress') chat.info(words);
      else chat.note((width) => wrapAfter(accent('→ '), escapeControls(words), width));
    },
    async prompt(prompt) {
      // The prompt's own signal aborts if the browser calls back first.
      const either = AbortSignal.any([signal, prompt.signal ?? signal]);
      const answer = await showPrompt(dialogs, prompt, either);
      if (answer !== undefined) return answer;
      throw new ClankieError('cancelled', 'Nothing was saved.');
    },
  };
}

function showPrompt(dialogs: LoginContext['dialogs'], prompt: LoginPrompt, signal: AbortSignal) {
  const { type, message: title } = prompt;
  if (type === 'select') {
    const choices = prompt.options.map(({ id, label, description }) => ({ value: id, label, detail: description }));
    return dialogs.pick({ title, choices }, signal);
  }
  const { placeholder } = prompt;
  return dialogs.ask({ title, placeholder, isSecret: type === 'secret', isOptional: type === 'text' }, signal);
}

// A long address wraps, and would be copied in pieces. Each piece links to the whole.
function addressNote(url: string, instructions = ''): Drawing {
  const address = oneLine(url);
  return (width) => [
    ...wrapAfter(accent('→ '), 'Open this address to sign in. A click copies it.', width),
    ...wrapAfter('', address, width - 2).map((piece) => `  ${hyperlink(accent(piece), address)}`),
    ...(instructions ? wrapAfter('  ', dim(escapeControls(instructions)), width) : []),
  ];
}
