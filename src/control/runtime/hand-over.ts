import { Client } from '../../client/client.ts';
import type { ServiceStatus } from '../../client/types.ts';
import { type GenerationPointer, markSwitching } from '../../core/generation.ts';
import { limits } from '../../core/limits.ts';
import { isLocked } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { pollUntil, withDeadline } from '../../core/waiting.ts';
import { stopService, type Warn } from '../lifecycle.ts';
import { askStatus, readPid } from '../status.ts';

export const WAITING_FOR_TURNS = "Waiting for the captain's turns to end.";

/** `isLaunched` is true if the old service started the new one itself, as it does with no supervisor. */
type HandedOver = { moved: GenerationPointer; cut: number; isLaunched: boolean };

/** Waits for a service that is starting or stopping. */
export async function findService(places: Places): Promise<ServiceStatus | 'hung' | undefined> {
  const ask = async () => (await askStatus(places).catch(() => 'hung' as const)) ?? (!isLocked(places.lock) && 'gone');
  const answer = await pollUntil(ask, { timeoutMs: limits.stopSeconds * 1000 });
  return answer === 'gone' ? undefined : (answer ?? 'hung');
}

/** Drains the service, has `move` move the pointer, and returns when the service is gone. */
export async function handOver(
  places: Places,
  service: ServiceStatus | 'hung',
  move: () => GenerationPointer,
  note: Warn,
): Promise<HandedOver> {
  const drained = service === 'hung' ? undefined : await drain(places, move, note);
  if (drained && service !== 'hung') {
    const isGone = () => readPid(places) !== service.pid;
    if (await pollUntil(isGone, { timeoutMs: limits.stopSeconds * 1000, everyMs: 10 }))
      return { ...drained, isLaunched: service.supervisor === null };
  }
  markSwitching(places);
  const moved = drained?.moved ?? move();
  note('The service did not hand over, so it is being stopped.');
  await stopService(places, note);
  return { moved, cut: drained?.cut ?? 0, isLaunched: false };
}

/** The service refuses calls while this stream is open, and reads the pointer when it closes. */
function drain(places: Places, move: () => GenerationPointer, note: Warn) {
  const timeoutMs = (limits.restartWaitSeconds + limits.drainSeconds * 2) * 1000;
  return withDeadline(timeoutMs, new AbortController().signal, async (signal) => {
    const steps = new Client(places).watch('runtime.drain', {}, signal);
    for (;;) {
      const { value: step } = await steps.next().catch(() => ({ value: undefined }));
      if (!step) return undefined;
      if (!step.waiting_for) return { moved: move(), cut: step.cut };
      note(step.waiting_for === 'turns' ? WAITING_FOR_TURNS : 'Letting calls in flight finish.');
    }
  });
}
