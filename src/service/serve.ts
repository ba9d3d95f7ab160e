import { rmSync, writeFileSync } from 'node:fs';
import { build, generation } from '../core/build.ts';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { makePrivateDirectory } from '../core/files.ts';
import { limits } from '../core/limits.ts';
import { takeLock } from '../core/lock.ts';
import type { Log } from '../core/log.ts';
import type { Places } from '../core/places.ts';
import { clearRefusal, readRefusal, writeRefusal } from '../core/startup-refusal.ts';
import { Topic } from '../core/topic.ts';
import { sleep } from '../core/waiting.ts';
import { childEnvironment, homeVariable, replaceEnvironment } from '../hosts/environment.ts';
import { launchService } from '../hosts/launch.ts';
import { launchingSupervisor } from '../hosts/supervisor/index.ts';
import { compose, type Service } from './compose.ts';
import { openLog } from './logger.ts';
import type { StopRequest } from './operations.ts';

// Not 0, so that the supervisor starts it again.
const EXIT_RESTART = 75;

export async function serve(places: Places, onReady: (service: Service) => void, isTrial = false): Promise<number> {
  const supervisor = launchingSupervisor(process.env);
  const environment = childEnvironment(process.env, { keep: 'all', set: homeVariable(places) });
  replaceEnvironment(environment);
  makePrivateDirectory(places.state);
  const lock = takeLock(places.lock, 500);
  if (!lock) throw new ClankieError('already_running', `Clankie is already running for ${places.state}.`).asRefusal();
  const { log, close: closeLog } = openLog(places);

  const stop = Promise.withResolvers<StopRequest>();
  let service: Service | undefined;
  const requestStop = (request: StopRequest) => {
    if (request.afterTurn && service) void service.finishAfter(request.afterTurn).then(() => stop.resolve(request));
    else stop.resolve(request);
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => requestStop({ restart: false }));
  // An unhandled rejection in a library must not stop an unattended service.
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'a promise broke with nobody waiting'));
  Topic.onListenerError = (error) => log.error({ err: error }, 'a listener failed');

  let restart = false;
  try {
    writeFileSync(places.pid, `${process.pid}\n`, { mode: 0o600 });
    const options = { places, log, supervisor, isTrial, requestStop };
    service = await compose(options).catch((error) => refuse(error, places, log));
    clearRefusal(places);
    const herdr = service.binding ?? null;
    log.info({ version: build.version, generation, url: service.url, herdr, supervisor }, 'started');
    onReady(service);

    ({ restart } = await stop.promise);
    const stopped = service.stop().catch((error) => log.error({ err: error }, 'stopping broke'));
    await Promise.race([stopped, sleep((limits.stopSeconds / 2) * 1000)]);
    log.info({ restart }, 'stopped');
  } finally {
    await closeLog();
    rmSync(places.pid, { force: true });
    lock.release();
  }
  if (restart && !supervisor) launchService(places, environment);
  return restart && supervisor ? EXIT_RESTART : 0;
}

function refuse(thrown: unknown, places: Places, log: Log): never {
  const error = toClankieError(thrown).asRefusal();
  // A supervisor tries again every few seconds, and the log need not say so each time.
  if (readRefusal(places)?.error.message !== error.message) {
    log.error({ code: error.code, err: error === thrown ? undefined : thrown }, `start-up refused: ${error.message}`);
  }
  writeRefusal(places, error.toJSON());
  throw error;
}
