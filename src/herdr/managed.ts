import { join } from 'node:path';
import { ClankieError } from '../core/errors.ts';
import { readIfPresent } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { clipStart, oneLine } from '../core/text.ts';
import { pollUntil } from '../core/waiting.ts';
import type { Environment } from '../hosts/environment.ts';
import { startDetached } from '../hosts/programs.ts';
import { inOwnScope } from '../hosts/supervisor/systemd.ts';
import { HerdrCli } from './cli.ts';
import { Herdr } from './client.ts';

const START_SECONDS = 30;

export type ServerOptions = { cli: HerdrCli; places: Places; env: Environment; isUnderSystemd: boolean };

/** Starts a session's server unless it is running, and gives its socket once it answers. Clankie never stops one. */
export async function ensureServer(session: string, options: ServerOptions): Promise<string> {
  const errorLog = join(options.places.logs, 'herdr-stderr.log');
  const find = async () => (await options.cli.listSessions()).find(({ name, running }) => name === session && running);
  let listed = await find();
  const server = listed ? undefined : launch(session, options, errorLog);
  const outcome = await pollUntil(
    async () => {
      // Read this first: a server that lost a race for the socket exits, and the winner will do as well.
      const ending = server?.ending();
      listed ??= await find();
      if (!listed) return ending ? { ending } : undefined;
      return (await new Herdr(listed.socket).isResponding()) && { socket: listed.socket };
    },
    { timeoutMs: START_SECONDS * 1000 },
  );
  if (outcome?.socket) return outcome.socket;
  const what = outcome ? `ended with ${outcome.ending}` : `did not answer within ${START_SECONDS} s`;
  const stderr = server ? clipStart(oneLine(readIfPresent(errorLog)?.toString() ?? ''), 400) : '';
  const message = `The server of herdr session "${session}" ${what}. ${stderr}`.trim();
  const hint = `Run \`herdr --session=${session} server\` to see why.`;
  throw new ClankieError('herdr_session_unavailable', message, { hint });
}

function launch(session: string, { cli, places, env, isUnderSystemd }: ServerOptions, errorLog: string) {
  const command = [cli.path, ...HerdrCli.sessionArgs(session), 'server'];
  const argv = isUnderSystemd ? inOwnScope(`herdr session ${session}`, command) : command;
  return startDetached(argv, { env, cwd: places.home, errorLog });
}
