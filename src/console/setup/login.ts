import { hyperlink } from '@earendil-works/pi-tui';
import { describeLoginEvent } from '../../control/login.ts';
import type { LoginDialogue, openModels, Provider } from '../../control/setup.ts';
import { ClankieError, codeOf } from '../../core/errors.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import type { ConsoleContext } from '../context.ts';
import type { PickerChoice } from '../input/picker.ts';
import { type Drawing, wrapAfter } from '../view/lines.ts';
import { doneNote, infoNote } from '../view/notes.ts';
import { accent, dim } from '../view/theme.ts';

export type Models = Awaited<ReturnType<typeof openModels>>;

type Parts = Pick<ConsoleContext, 'chat' | 'dialogs'>;

/** Stores a key or signs in, and gives whether it did. */
export async function logIn(desk: Parts, models: Pick<Models, 'login'>, provider: Provider): Promise<boolean> {
  const { id, name, logins } = provider;
  if (logins.length === 0) {
    throw new ClankieError('login_failed', `${name} has no login. It takes its credential from the environment.`);
  }
  const choices = logins.map(({ kind, label }) => ({ value: kind, label }));
  const kind = logins.length === 1 ? logins[0]?.kind : await desk.dialogs.pick({ title: `Log in to ${name}`, choices });
  if (!kind) return false;
  const isDone = await desk.dialogs.wait(`Logging in to ${name}`, (signal) =>
    models.login(id, kind, converse(desk, signal)).then(
      () => true,
      (error) => (signal.aborted || codeOf(error) === 'cancelled' ? false : Promise.reject(error)),
    ),
  );
  if (isDone) desk.chat.note(doneNote(`Logged in to ${name}.`));
  return isDone === true;
}

/** Those with a credential first. */
export const listProviders = (providers: Provider[]): PickerChoice<Provider>[] =>
  providers
    .toSorted((one, other) => Number(other.ready) - Number(one.ready) || one.name.localeCompare(other.name))
    .map((value) => ({ value, label: value.name, detail: value.ready ? `${value.id} · has a credential` : value.id }));

function converse({ chat, dialogs }: Parts, signal: AbortSignal): LoginDialogue {
  return {
    signal,
    notify(event) {
      const words = describeLoginEvent(event);
      if (event.type === 'auth_url') chat.note(addressNote(event.url, event.instructions));
      else
        chat.note(
          event.type === 'progress'
            ? infoNote(words)
            : (width) => wrapAfter(accent('→ '), escapeControls(words), width),
        );
    },
    async prompt(prompt) {
      // A browser that calls back first withdraws the question.
      const either = AbortSignal.any([signal, prompt.signal ?? signal]);
      const title = prompt.message;
      const answer = await (prompt.type === 'select'
        ? dialogs.pick(
            {
              title,
              choices: prompt.options.map(({ id, label, description }) => ({ value: id, label, detail: description })),
            },
            either,
          )
        : dialogs.ask(
            {
              title,
              placeholder: prompt.placeholder,
              isSecret: prompt.type === 'secret',
              isOptional: prompt.type === 'text',
            },
            either,
          ));
      if (answer !== undefined) return answer;
      throw new ClankieError('cancelled', 'Nothing was saved.');
    },
  };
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
