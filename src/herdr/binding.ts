import type { Settings } from '../settings/schema.ts';
import { chooseSession, type SessionChoice } from './choice.ts';
import type { HerdrCli } from './cli.ts';
import { Herdr } from './client.ts';
import { ensureServer, type ServerOptions } from './managed.ts';

/** The herdr session that the service leads. It is resolved once, and never changes while the service runs. */
export type Binding = SessionChoice & { socket: string };

/** Works out what start-up would bind to, and changes nothing. `socket` is missing while the session does not answer. */
export async function planBinding(cli: HerdrCli, settings: Settings): Promise<SessionChoice & { socket?: string }> {
  const configured = { session: settings['herdr.session'], runtime: settings['herdr.runtime'] };
  const sessions = await cli.listSessions();
  const own = sessions.find(({ name }) => name === configured.session);
  const isResponding = own !== undefined && (await new Herdr(own.socket).isResponding());
  return { ...chooseSession(configured, sessions, isResponding), socket: isResponding ? own.socket : undefined };
}

export async function resolveBinding(settings: Settings, options: ServerOptions): Promise<Binding> {
  const { socket, ...choice } = await planBinding(options.cli, settings);
  return { ...choice, socket: socket ?? (await ensureServer(choice.session, options)) };
}
