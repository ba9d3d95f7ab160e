import type { EventFields } from './events.ts';
import type { Journal } from './journal.ts';
import { oneLine } from './text.ts';

export type Alert = EventFields['alert'];

/** Tells the owner something, with no model. Call it inside the transaction of what it is about. */
export function raiseAlert(journal: Journal, alert: Alert): void {
  journal.append('alert', { ...alert, text: oneLine(alert.text, 500) });
}
