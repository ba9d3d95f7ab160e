import { ensureHerdr, listSessions, MANAGED_SESSION, setHerdr } from '../../control/setup.ts';
import { ClankieError } from '../../core/errors.ts';
import { type Places, shortenHome } from '../../core/places.ts';
import type { ConsoleContext } from '../context.ts';
import { doneNote } from '../view/notes.ts';
import { reportSaved } from './apply.ts';

type Choice = { session: string; runtime: 'external' | 'managed' };

const OWN: Choice = { session: MANAGED_SESSION, runtime: 'managed' };

/** Gives whether herdr was installed. */
export async function offerHerdr({ places, chat, dialogs }: ConsoleContext): Promise<boolean> {
  const isWanted = await dialogs.pick({
    title: 'herdr is not installed.',
    detail: 'Your agents run in its panes. Without it the captain can talk, but has no fleet.',
    choices: [
      { value: true, label: 'Install herdr', detail: 'as `clankie herdr install` does: the official release, checked' },
      { value: false, label: 'Not now' },
    ],
  });
  if (!isWanted) return false;
  // A download cannot be stopped, so it reports for itself even after Esc.
  const installing = ensureHerdr(places, process.env.CLANKIE_HERDR_MANIFEST || undefined).then(({ version, path }) => {
    chat.note(doneNote(`herdr ${version} is installed at ${shortenHome(path, places.home)}.`));
    return true;
  }, chat.fail);
  return (await dialogs.wait('Downloading herdr', () => installing)) === true;
}

/** Saves the session that the owner names or picks, and gives whether there was one. Where the console sits is no hint. */
export async function chooseSession(desk: ConsoleContext, named = '', why?: string): Promise<boolean> {
  const { places, dialogs } = desk;
  const sessions = await dialogs.wait('Listing the sessions', () => requireSessions(places));
  if (!sessions) return false;
  const choices = [
    ...sessions
      .filter(({ name }) => name !== OWN.session)
      .map(({ name, running }) => ({ value: name, label: name, detail: running ? 'running' : 'stopped' })),
    { value: OWN.session, label: OWN.session, detail: 'let Clankie run its own session' },
  ];
  if (named && !choices.some(({ value }) => value === named)) {
    throw new ClankieError('not_found', `herdr has no session "${named}".`, { hint: '/herdr lists them.' });
  }
  const title = 'Which herdr session should Clankie lead?';
  const session = named || (await dialogs.pick({ title, detail: why, choices, isDeliberate: true }));
  if (!session) return false;
  const isRunning = sessions.some(({ name, running }) => name === session && running);
  const runtime = session === OWN.session ? OWN.runtime : isRunning ? 'external' : await askWhoStarts(desk, session);
  if (!runtime) return false;
  reportSaved(
    desk,
    `Clankie will lead the session "${session}" (${runtime}).`,
    await setHerdr(places, { session, runtime }),
  );
  return true;
}

async function requireSessions(places: Places) {
  const sessions = await listSessions(places);
  if (!sessions) throw new ClankieError('herdr_missing', 'herdr is not installed.');
  return sessions;
}

const askWhoStarts = ({ dialogs }: ConsoleContext, session: string) =>
  dialogs.pick<Choice['runtime']>({
    title: `"${session}" is stopped. Who starts it?`,
    choices: [
      { value: 'managed', label: 'Clankie', detail: 'now, and whenever it is not running' },
      { value: 'external', label: 'I do', detail: 'Clankie stays down until then' },
    ],
  });
