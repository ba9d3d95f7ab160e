import { client, state } from './store.ts';

const EVERY_MS = 15_000;
const TOUCHED_WITHIN_MS = 60_000;

/** Reports when the owner is really using the page, which holds alerts back. An unattended page does not count. */
export function reportPresence(): void {
  let touchedAt = Number.NEGATIVE_INFINITY;
  let wasInFront = false;
  const isInFront = () => !document.hidden && document.hasFocus() && Date.now() - touchedAt < TOUCHED_WITHIN_MS;
  const report = () => {
    if (!state.token || (!isInFront() && !wasInFront)) return;
    wasInFront = isInFront();
    // Presence expires by itself, so a lost report does no harm.
    client.call('presence', { in_front: wasInFront }).catch(() => {});
  };
  const reportChange = () => isInFront() !== wasInFront && report();
  const touch = () => {
    touchedAt = Date.now();
    reportChange();
  };
  for (const type of ['pointerdown', 'keydown', 'wheel'])
    addEventListener(type, touch, { passive: true, capture: true });
  for (const type of ['focus', 'blur', 'visibilitychange']) addEventListener(type, reportChange);
  setInterval(report, EVERY_MS);
}
