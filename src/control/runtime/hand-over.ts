import { Client } from '../../client/client.ts';
import type { Status } from '../../client/types.ts';
import { type GenerationPointer, markSwitching } from '../../core/generation.ts';
import { limits } from '../../core/limits.ts';
import { isLocked } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { pollUntil, withDeadline } from '../../core/waiting.ts';
import { stopService, type Warn } from '../lifecycle.ts';
import { askStatus, readPid } from '../status.ts';

export const WAITING_FOR_TURNS = "Waiting for the captain's turns to end.";

/** `isLaunched` says that the old service has started the next by itself, as it does with no supervisor. */
type HandedOver = { moved: GenerationPointer; cut: number; isLaunched: boolean };

/** One that is starting or stopping gets to finish. */
export async function findService(places: Places): Promise<Status | 'hung' | undefined> {
  const ask = async () => (await askStatus(places).catch(() => 'hung' as const)) ?? (!isLocked(places.lock) && 'gone');
  const answer = await pollUntil(ask, { timeoutMs: limits.stopSeconds * 1000 });
  return answer === 'gone' ? undefined : (answer ?? 'hung');
}

/** Drains the service, has `move` move the pointer, and returns when the service is gone. */
export async function handOver(
  places: Places,
  service: Status | 'hung',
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

/** The service takes no calls while the stream is open, and looks at the pointer when it is closed. */
function drain(places: Places, move: () => GenerationPointer, note: Warn) {
  const patienceMs = (limits.restartWaitSeconds + limits.drainSeconds * 2) * 1000;
  return withDeadline(patienceMs, new AbortController().signal, async (signal) => {
    const steps = new Client(places).watch('runtime.drain', {}, signal);
    for (;;) {
      const { value: step } = await steps.next().catch(() => ({ value: undefined }));
      if (!step) return undefined;
      if (!step.waiting_for) return { moved: move(), cut: step.cut };
      note(step.waiting_for === 'turns' ? WAITING_FOR_TURNS : 'Letting calls in flight finish.');
    }
  });
}
