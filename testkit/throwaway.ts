import { constants } from 'node:os';
import { findPlaces } from '../src/core/places.ts';
import { commonBinFolders, findProgram } from '../src/hosts/programs.ts';
import { type Backend, real, standIn } from './herdr/which.ts';
import { createSandbox, type Sandbox } from './sandbox.ts';

/** The real herdr, looked for wherever Clankie looks, else the stand-in. */
export function chooseHerdr(): Backend {
  if (real || process.env.HERDR_BIN) return real ?? standIn;
  const path = findProgram('herdr', {}, commonBinFolders(findPlaces().home));
  return path ? { path, kind: 'real' } : standIn;
}

/**
 * Runs `work(sandbox, signal)` in a home that inherits nothing, then removes it all and exits with the code that
 * `work` gave. A signal, or a reader that leaves, ends it early, so `work` checks `signal` before it starts anything.
 */
export async function inThrowawayHome(
  herdr: Backend,
  work: (sandbox: Sandbox, signal: AbortSignal) => Promise<number>,
) {
  const stopping = new AbortController();
  const stopped = new Promise<number>((resolve) => {
    const stop = (name: NodeJS.Signals) => {
      resolve(128 + constants.signals[name]);
      stopping.abort();
    };
    // The handlers stay, since npm and the terminal each deliver the same Ctrl+C.
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, stop);
    for (const stream of [process.stdout, process.stderr]) stream.on('error', () => stop('SIGPIPE'));
  });
  const fail = (error: unknown) => {
    console.error(error);
    return 1;
  };

  const sandbox = await createSandbox({ herdr });
  const code = await Promise.race([stopped, work(sandbox, stopping.signal)]).catch(fail);
  stopping.abort();
  const cleanUpCode = await sandbox.dispose().catch(fail);
  process.stdout.write('', () => process.exit(code || cleanUpCode || 0));
}
