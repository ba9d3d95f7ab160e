import { readSeat } from '../../client/client.ts';
import type { ServiceStatus } from '../../client/types.ts';
import { build } from '../../core/build.ts';
import { isSamePath } from '../../core/files.ts';
import { oneLine } from '../../core/text.ts';
import { joinWrapping } from './lines.ts';
import { accent, dim, inverse, yellow } from './theme.ts';

type Facts = { label?: string; conversation: string; status: ServiceStatus | undefined };

/** The conversation, model and session, and any need to restart. Wraps on a narrow screen, and drops nothing. */
export function drawFooter({ label, conversation, status }: Facts, width: number): string[] {
  const session = status?.herdr.active?.session;
  const seat = findSeat(status);
  const parts = [
    label && inverse(` ${oneLine(label)} `),
    oneLine(conversation),
    status && (status.model ? dim(oneLine(status.model)) : yellow('no model: /model')),
    session && dim(`session ${oneLine(session)}`),
    seat && accent(`seat ${oneLine(seat)}`),
    status?.running && (status.restart_needed || status.settings_error) && yellow(describeDrift(status)),
    status && status.version !== build.version && yellow(`service is version ${oneLine(status.version)}: /restart`),
  ];
  const shown = parts.flatMap((part) => part || []);
  return joinWrapping(shown, width);
}

const describeDrift = ({ settings_error }: ServiceStatus) =>
  settings_error ? 'settings unreadable: /status' : 'restart needed: /restart';

/** This pane's id, if it is in the bound session. For display only: the service checks each turn's seat. */
export function findSeat(status: ServiceStatus | undefined): string | undefined {
  const [seat, bound] = [readSeat(), status?.herdr.active?.socket];
  return seat && bound && isSamePath(seat.socket, bound) ? seat.pane_id : undefined;
}
