import type { EventFields } from './events.ts';
import type { Journal } from './journal.ts';
import { oneLine } from './text.ts';

/** Notifies the owner without a model. Call it inside the transaction of the change that it reports. */
export function raiseAlert(journal: Journal, alert: EventFields['alert']): void {
  journal.append('alert', { ...alert, text: oneLine(alert.text, 500) });
}
