import { ensureHerdr, listSessions, MANAGED_SESSION, setHerdr } from '../../control/setup.ts';
import { ClankieError } from '../../core/errors.ts';
import { type Places, shortenHome } from '../../core/places.ts';
import type { ConsoleContext } from '../context.ts';
import { reportSaved } from './apply.ts';

/** Returns whether herdr was installed. */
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
  // The download cannot be cancelled, so it reports its result even after Esc.
  const installing = ensureHerdr(places, process.env.CLANKIE_HERDR_MANIFEST || undefined).then(({ version, path }) => {
    chat.done(`herdr ${version} is installed at ${shortenHome(path, places.home)}.`);
    return true;
  }, chat.fail);
  return (await dialogs.wait('Downloading herdr', () => installing)) === true;
}

/** Saves the named or picked session, and returns whether there was one. The console's own is never assumed. */
export async function chooseSession(context: ConsoleContext, named = '', why?: string): Promise<boolean> {
  const { places, dialogs } = context;
  const sessions = await dialogs.wait('Listing the sessions', () => requireSessions(places));
  if (!sessions) return false;
  const choices = [
    ...sessions
      .filter(({ name }) => name !== MANAGED_SESSION)
      .map(({ name, running }) => ({ value: name, label: name, detail: running ? 'running' : 'stopped' })),
    { value: MANAGED_SESSION, label: MANAGED_SESSION, detail: 'let Clankie run its own session' },
  ];
  if (named && !choices.some(({ value }) => value === named)) {
    throw new ClankieError('not_found', `herdr has no session "${named}".`, { hint: '/herdr lists them.' });
  }
  const title = 'Which herdr session should Clankie lead?';
  const session = named || (await dialogs.pick({ title, detail: why, choices, needsExplicitInput: true }));
  if (!session) return false;
  const isRunning = sessions.some(({ name, running }) => name === session && running);
  const runtime =
    session === MANAGED_SESSION ? 'managed' : isRunning ? 'external' : await askWhoStarts(context, session);
  if (!runtime) return false;
  const saved = await setHerdr(places, { session, runtime });
  reportSaved(context, `Clankie will lead the session "${session}" (${runtime}).`, saved);
  return true;
}

async function requireSessions(places: Places) {
  const sessions = await listSessions(places);
  if (!sessions) throw new ClankieError('herdr_missing', 'herdr is not installed.');
  return sessions;
}

const askWhoStarts = ({ dialogs }: ConsoleContext, session: string) =>
  dialogs.pick({
    title: `"${session}" is stopped. Who starts it?`,
    choices: [
      { value: 'managed', label: 'Clankie', detail: 'now, and whenever it is not running' },
      { value: 'external', label: 'I do', detail: 'Clankie stays down until then' },
    ],
  });
