import { readSeat } from '../client/client.ts';
import type { ServiceStatus } from '../client/types.ts';
import { isSamePath } from '../core/files.ts';

/** This pane's id, if it is in the bound session. For display only: the service checks each turn's seat. */
export function findSeat(status: ServiceStatus | undefined): string | undefined {
  const [seat, bound] = [readSeat(), status?.herdr.active?.socket];
  return seat && bound && isSamePath(seat.socket, bound) ? seat.pane_id : undefined;
}
