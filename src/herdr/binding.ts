import { ClankieError } from '../core/errors.ts';
import { shellQuote } from '../core/text.ts';
import type { Settings } from '../settings/schema.ts';
import type { HerdrCli, HerdrSession } from './cli.ts';
import { Herdr } from './client.ts';
import { ensureServer, type ServerOptions } from './managed.ts';

export const MANAGED_SESSION = 'clankie';

/** The herdr session that the service leads. It is resolved once, and never changes while the service runs. */
export type Binding = SessionChoice & { socket: string };

/** Works out what start-up would bind to, and changes nothing. `socket` is missing while the session does not answer. */
export async function planBinding(cli: HerdrCli, settings: Settings): Promise<SessionChoice & { socket?: string }> {
  const sessions = await cli.listSessions();
  const own = sessions.find(({ name }) => name === settings['herdr.session']);
  const isResponding = own !== undefined && (await new Herdr(own.socket).isResponding());
  return { ...chooseSession(settings, sessions, isResponding), socket: isResponding ? own.socket : undefined };
}

export async function resolveBinding(settings: Settings, options: ServerOptions): Promise<Binding> {
  const { socket, ...choice } = await planBinding(options.cli, settings);
  return { ...choice, socket: socket ?? (await ensureServer(choice.session, options)) };
}

export type SessionChoice = { session: string; runtime: 'external' | 'managed' };

/** Which session to lead. Throws rather than lead one that the owner did not choose. */
function chooseSession(settings: Settings, sessions: HerdrSession[], isResponding: boolean): SessionChoice {
  const [session, runtime] = [settings['herdr.session'], settings['herdr.runtime']];
  if (runtime === 'managed') return { session, runtime };
  if (isResponding) return { session, runtime: 'external' };
  const existing = sessions.filter(({ exists }) => exists);
  if (runtime === 'auto' && existing.length === 0) return { session: MANAGED_SESSION, runtime: 'managed' };

  const own = existing.find(({ name }) => name === session);
  const fault = own ? (own.running ? 'does not answer' : 'is not running') : 'does not exist';
  const listed = existing.map(({ name, running }) => `${name} (${running ? 'running' : 'stopped'})`).join(', ');
  const known = listed ? `herdr's sessions: ${listed}.` : 'herdr has no sessions.';
  const details = { sessions: existing.map(({ name, running }) => ({ name, running })), hint: listRemedies(session) };
  if (runtime === 'external') {
    throw new ClankieError('herdr_session_unavailable', `The herdr session "${session}" ${fault}. ${known}`, details);
  }
  const message = `Say which herdr session Clankie should lead: "${session}" ${fault}. ${known}`;
  throw new ClankieError('herdr_session_unchosen', message, details);
}

function listRemedies(session: string): string {
  const flag = session.startsWith('-') ? `--session=${session}` : `--session ${shellQuote(session)}`;
  return [
    'Do one of these, then run `clankie start`:',
    '  lead another session:    clankie herdr set --session NAME',
    `  start this one:          herdr ${flag}`,
    `  let Clankie run its own: clankie herdr set --session ${MANAGED_SESSION} --runtime managed`,
  ].join('\n');
}
