import { readSeat } from '../client/client.ts';
import { ClankieError } from '../core/errors.ts';
import { isSamePath } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { HerdrCli, herdrMissingError } from '../herdr/cli.ts';
import { childEnvironment } from '../hosts/environment.ts';
import { runInTerminal } from '../hosts/programs.ts';
import { readSettings } from '../settings/read.ts';
import { readStatus } from './status.ts';

/** Opens herdr on the session that the service leads, or would lead. Returns herdr's exit code. */
export async function openHerdr(places: Places): Promise<number> {
  const settings = readSettings(places.settings);
  const cli = HerdrCli.find(settings, places);
  if (!cli) throw herdrMissingError(settings);
  const { active, configured } = (await readStatus(places)).herdr;
  const { session } = active ?? configured;
  const socket = (await cli.listSessions()).find(({ name }) => name === session)?.socket;
  const seat = readSeat();
  if (seat && socket && isSamePath(seat.socket, socket)) {
    const hint = 'Run it from outside herdr.';
    throw new ClankieError('usage', `This terminal is already a pane of "${session}".`, { hint });
  }
  // herdr draws in this terminal, so it needs TERM_PROGRAM.
  const set = process.env.TERM_PROGRAM ? { TERM_PROGRAM: process.env.TERM_PROGRAM } : undefined;
  const env = childEnvironment(process.env, { socket, keep: settings['environment.keep'], set });
  return runInTerminal(cli.path, HerdrCli.sessionArgs(session), env);
}
